package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// maxShortfalls bounds those that are kept for equivalent pods, since each later demand is compared with all.
const maxShortfalls = 16

// shortfalls remembers how few pods of some sizes fit. While room only shrinks, no more of a size
// or of any larger one can, so a long line of gangs is turned away without a look at the nodes.
type shortfalls struct {
	byEligibility map[*eligibility][]shortfall
	// foundAt is the state of the latest finding. A rollback to before it may give room back.
	foundAt Checkpoint
}

type shortfall struct {
	needs        vector
	reservations []*Reservation
	holds        int
}

func (f *shortfalls) forget() { *f = shortfalls{} }

func (f shortfall) rulesOut(s *search, reservations []*Reservation) bool {
	if s.Count <= f.holds || !s.needs.covers(f.needs) {
		return false
	}
	return !slices.ContainsFunc(f.reservations, func(r *Reservation) bool { return !slices.Contains(reservations, r) })
}

// couldFit judges by resources and eligibility alone, which is quick and turns most gangs away that do not fit.
func (t *trial) couldFit() bool {
	if !t.totalsAllow() {
		return false
	}
	for _, s := range t.searches {
		rulesOut := func(f shortfall) bool { return f.rulesOut(s, t.reservations) }
		if slices.ContainsFunc(t.shortfalls.byEligibility[s.eligibility], rulesOut) {
			return false
		}
		if holds := t.countRoom(s, t.reservations); holds < s.Count {
			t.noteShortfall(s, t.reservations, holds)
			return false
		}
	}
	return true
}

// countRoom stops when it has found enough.
func (c *Cluster) countRoom(s *search, reservations []*Reservation) (holds int) {
	for n := range c.index.withRoom(s.needs, false) {
		holds += int(min(s.holds(n, reservations), int64(s.Count)))
		if holds >= s.Count {
			break
		}
	}
	return holds
}

func (c *Cluster) noteShortfall(s *search, reservations []*Reservation, holds int) {
	if c.shortfalls.byEligibility == nil {
		c.shortfalls.byEligibility = map[*eligibility][]shortfall{}
	}
	reservations = slices.Clone(reservations)
	known := c.shortfalls.byEligibility[s.eligibility]
	if len(known) == maxShortfalls {
		known = known[1:]
	}
	found := shortfall{needs: s.needs, reservations: reservations, holds: holds}
	if holds == 0 && len(reservations) > 0 {
		// A reservation often leaves no node at all, and then the finding holds for pods of every size.
		slot, _ := c.vectorOf([]amount{{name: corev1.ResourcePods, value: 1}})
		if c.countRoom(&search{Demand: Demand{Count: 1}, needs: slot, eligibility: s.eligibility}, reservations) == 0 {
			found.needs = slot
		}
	}
	c.shortfalls.byEligibility[s.eligibility] = append(known, found)
	c.shortfalls.foundAt = c.Checkpoint()
}
