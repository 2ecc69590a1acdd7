package virtual

import (
	"slices"

	"muster.dev/muster/internal/schedule/policy"
)

// storeSums is what admission does with the sums of a PodGroup. Nothing tells which pods will come for a group that
// has none yet, so it stays in line with what it holds. It returns the seats that are on nodes.
func (r *run) storeSums(j *job, outcome *policy.Outcome) []policy.Seat {
	g := &j.gang
	switch {
	case outcome.Placed:
		g.HeldSums = j.Sums
		if slices.ContainsFunc(outcome.Seats, floats) {
			// Its sums would keep the room of the first members above its minimum.
			g.Surplus = nil
		}
	case outcome.Sums == policy.SumsLost:
		g.HeldSums = nil
	case outcome.Sums == policy.SumsGranted:
		g.HeldSums = j.Sums
		g.Idle = g.Expected
		r.awaitPods(j)
	case outcome.Sums == policy.SumsInvited:
		r.awaitPods(j)
	}
	return slices.DeleteFunc(outcome.Seats, floats)
}

func floats(seat policy.Seat) bool { return seat.Shape.Floats() }

func (r *run) awaitPods(j *job) {
	j.gang.Short = false
	j.gang.Required = policy.Batch{}
	if len(j.gang.HeldSums) > 0 {
		j.fate.Stints = append(j.fate.Stints, Stint{Start: r.Now})
	}
}
