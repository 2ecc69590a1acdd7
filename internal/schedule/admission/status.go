package admission

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// statusWrites stores each gang's outcome in one write. Writes that only reword a cause wait for a
// decision that has nothing urgent, by which time they are often outdated.
func statusWrites(
	s plan.Snapshot,
	gangs []*parsedGang,
	storage []policy.Storage,
	outcomes []policy.Outcome,
) (writes []plan.Effect, urgent bool) {
	failing := map[plan.Key]bool{}
	for _, failed := range s.FailedEffects {
		failing[failed.Target.Key] = true
	}
	var reworded []int
	for i, g := range gangs {
		if !g.short || storage[i] == policy.InDoubt {
			continue
		}
		switch differenceOf(g.Status, &outcomes[i]) {
		case inSubstance:
			writes = append(writes, statusWrite(g.Gang, outcomes[i], s.Now))
			urgent = urgent || !failing[g.request.Key]
		case inWords:
			reworded = append(reworded, i)
		}
	}
	if !urgent {
		for _, i := range reworded {
			writes = append(writes, statusWrite(gangs[i].Gang, outcomes[i], s.Now))
		}
	}
	return writes, urgent
}

type difference int

const (
	none difference = iota
	inWords
	inSubstance
)

func differenceOf(status v1alpha1.GangStatus, outcome *policy.Outcome) difference {
	switch {
	case outcome.Placed || len(outcome.Seats) > 0:
		return inSubstance
	case gang.OnHold(status):
		return none
	case status.Reason != string(outcome.Cause.Reason) || rankOf(status) != outcome.NextRank:
		return inSubstance
	case status.Message != outcome.Cause.Message:
		return inWords
	default:
		return none
	}
}

func statusWrite(g *v1alpha1.Gang, outcome policy.Outcome, now time.Time) plan.Effect {
	r := gang.Parse(g)
	r.Status.Reserved = outcome.NextRank > 0
	r.Status.ReservedRank = outcome.NextRank
	if !gang.OnHold(r.Status) {
		r.Status.Reason = string(outcome.Cause.Reason)
		r.Status.Message = outcome.Cause.Message
	}
	if outcome.Placed {
		placedAt := metav1.NewTime(now.Truncate(time.Second))
		r.Status.State = v1alpha1.GangStarting
		r.Status.PlacedAt = &placedAt
		r.Status.IncompleteSince = &placedAt
		r.Status.HeededRefusal = gang.LatestRefusal(g.Spec.Refusals)
	} else if r.Status.PlacedAt == nil {
		r.Status.State = v1alpha1.GangWaiting
	}
	for _, seat := range outcome.Seats {
		set := r.Set(seat.Set)
		if len(set.Seats) == 0 {
			set.Requests = seat.Shape.Needs.List()
		}
		set.Seats[seat.Member] = seat.Node
	}
	return plan.Gangs.WriteStatus(r.Edited()).Reaching(plan.Placed, outcome.Placed).InIsolation()
}
