package decision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"muster.dev/muster/internal/schedule/gang"
)

const (
	longestGangBackOff = 10 * time.Minute
	// longestCause is the limit on the message of a condition.
	longestCause   = 32 << 10
	longestSetback = 2 << 10
)

// CheckTicket fails if the gang's part of a ledger has a value that Muster would never write.
func CheckTicket(ticket gang.Ticket, now time.Time) error {
	for _, set := range slices.Sorted(maps.Keys(ticket.Sizes)) {
		for _, size := range ticket.Sizes[set] {
			if size.Sign() < 0 || size.AsApproximateFloat64() > math.MaxInt64 {
				return fmt.Errorf("the seats of the pod set %q have an impossible size", set)
			}
		}
	}
	for _, refusal := range ticket.Refusals {
		if refusal.At.IsZero() || len(refusal.Node) > validation.DNS1123SubdomainMaxLength {
			return errors.New("a node's refusal has no time, or an impossible name")
		}
		if err := CheckCount("the serial of a node's refusal", int(refusal.Serial), MaxCount); err != nil {
			return err
		}
	}
	return cmp.Or(
		checkSetback(ticket.Eviction, ticket.Round),
		checkSetback(ticket.Preemption, ticket.Round),
		CheckCount("the length of the default queue", len(ticket.DefaultQueue), validation.LabelValueMaxLength),
		CheckCount("the number of nodes' refusals", len(ticket.Refusals), gang.MaxRefusals),
		CheckCount("the length of a kubelet's refusal", len(ticket.Rejection), longestCause),
		CheckCount("the chain of evictions", int(ticket.EvictionChain), MaxCount),
		CheckCount("the round", ticket.Round, MaxCount),
		CheckCount("the number of take-backs", ticket.TakeBacks, MaxCount),
		CheckCount("the length of the take-back's cause", len(ticket.Cause), longestCause),
		CheckTime("the end of the gang's back-off", ticket.Until, now.Add(longestGangBackOff)),
	)
}

func checkSetback(setback gang.Setback, round int) error {
	return cmp.Or(
		CheckCount("the round of a setback", setback.Round, round),
		CheckCount("the length of a setback's message", len(setback.Message), longestSetback),
	)
}
