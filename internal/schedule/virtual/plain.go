package virtual

import (
	"fmt"
	"slices"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
)

// podKind is the pods of plain jobs that fit in the same places. Once one finds no room, no other is tried in that
// round, since a long line would otherwise cost a search for each of its jobs whenever one ends.
type podKind struct {
	example []fit.Demand
	// fullIn is the latest round in which one found no room.
	fullIn int
}

func (r *run) podKindOf(j *job) *podKind {
	pods := slices.Clone(j.fresh().Required.Demands)
	for i := range pods {
		pods[i].Count = 1
	}
	kind := &podKind{example: pods}
	if !alike(pods, pods) {
		return kind
	}
	needs := fmt.Sprint(fit.Total(pods))
	for _, known := range r.podKinds[needs] {
		if alike(known.example, pods) {
			return known
		}
	}
	r.podKinds[needs] = append(r.podKinds[needs], kind)
	return kind
}

// schedulePlain serves the jobs in the order of their arrival.
func (r *run) schedulePlain() {
	if !slices.ContainsFunc(r.plain, isShort) {
		return
	}
	r.round++
	r.memory.Schedule(r.input(nil), func(seat func(policy.Batch) []policy.Seat) {
		for _, j := range r.plain {
			if j.podKind.fullIn != r.round && isShort(j) {
				r.seatPlain(j, seat(j.gang.Required))
			}
		}
	})
}

func (r *run) seatPlain(j *job, seats []policy.Seat) {
	if len(seats) > 0 {
		if !j.isPlaced() {
			r.start(j, r.Now)
		}
		r.seat(j, seats)
	}
	if isShort(j) {
		j.podKind.fullIn = r.round
	}
}
