package decision

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"muster.dev/muster/internal/schedule/gang"
)

const (
	longestGangBackOff = 10 * time.Minute
	// longestCause is the limit on the message of a condition.
	longestCause = 32 << 10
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
	return cmp.Or(
		CheckCount("the round", ticket.Round, MaxCount),
		CheckCount("the number of take-backs", ticket.TakeBacks, MaxCount),
		CheckCount("the length of the take-back's cause", len(ticket.Cause), longestCause),
		CheckTime("the end of the gang's back-off", ticket.Until, now.Add(longestGangBackOff)),
	)
}
