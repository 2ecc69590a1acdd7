package admission

import (
	"cmp"
	"fmt"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// Standing is what orders the gangs of a queue.
type Standing struct {
	Priority int32
	gang     *v1alpha1.Gang
}

// StandingOf takes the value of the gang's priority class.
func StandingOf(g *v1alpha1.Gang, priority int32) Standing {
	return Standing{Priority: priority, gang: g}
}

// Compare puts the higher priority first, and then the older gang.
func (s Standing) Compare(other Standing) int {
	a := s.gang
	b := other.gang
	return cmp.Or(
		cmp.Compare(other.Priority, s.Priority),
		a.Spec.QueuedAt.Compare(b.Spec.QueuedAt.Time),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
	)
}

// reseatRequired serves, ahead of all waiting work, the placed gangs that have lost a seat which they cannot do
// without.
func (c *cluster) reseatRequired() {
	for _, e := range c.short {
		if e.Status.PlacedAt == nil {
			continue
		}
		var why cause
		if r := e.required(); len(r.demands) > 0 {
			why = e.queue.overLimit(r)
			if why == (cause{}) {
				why = c.seat(r, fit.Limits{})
			}
			if why.reason == "NoRoom" && c.reservation == nil {
				c.reservation = c.reserve(r)
			}
		}
		e.explain(why)
	}
}

// admitWaiting lets the queues take turns.
func (c *cluster) admitWaiting() {
	var queues []*queue
	for _, e := range c.short {
		if e.Status.PlacedAt == nil {
			e.queue.waiting = append(e.queue.waiting, e)
			if len(e.queue.waiting) == 1 {
				queues = append(queues, e.queue)
			}
		}
	}
	for len(queues) > 0 {
		q := slices.MinFunc(queues, c.compareTurns)
		e := q.waiting[0]
		e.Status.State = v1alpha1.GangWaiting
		e.Status.Reserved = false
		e.explain(c.admit(e.required()))
		q.waiting = q.waiting[1:]
		if len(q.waiting) == 0 {
			queues = slices.DeleteFunc(queues, func(other *queue) bool { return other == q })
		}
	}
}

// compareTurns keeps a reservation with its holder. Shares swing as small gangs come and go, and would starve a large
// one.
func (c *cluster) compareTurns(a, b *queue) int {
	unreserved := func(q *queue) int {
		if q.waiting[0].Gang.Status.Reserved {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(b.priority(), a.priority()),
		cmp.Compare(unreserved(a), unreserved(b)),
		cmp.Compare(
			a.share(c.capacity),
			b.share(c.capacity),
		),
		a.waiting[0].compareAge(b.waiting[0]),
		cmp.Compare(a.name, b.name),
	)
}

func (c *cluster) admit(r request) cause {
	if why := c.limitCause(r); why != (cause{}) {
		return why
	}
	why := c.seatBehindReservation(r)
	if why != (cause{}) && c.reservation == nil {
		c.reservation = c.reserve(r)
		r.Status.Reserved = c.reservation != nil
	}
	return why
}

func (c *cluster) limitCause(r request) cause {
	if why := c.queueCause(r); why != (cause{}) {
		return why
	}
	return c.quotaCause(r)
}

func (c *cluster) seatBehindReservation(r request) cause {
	if c.reservation == nil || slices.Contains(c.reservation.awaited, r.entry) {
		return c.seat(r, fit.Limits{})
	}
	if limits, may := c.reservation.limitsFor(r, c.now); may && c.seat(r, limits) == (cause{}) {
		return cause{}
	}
	why := behind(c.reservation.holder.entry)
	if shortage := c.room.PoolShortage(r.demands); shortage != "" {
		why.message += ", and " + shortage
	}
	return why
}

func behind(e *entry) cause {
	name := e.Gang.Name
	for _, owner := range e.Gang.OwnerReferences {
		name = owner.Name
	}
	return cause{
		reason:  "Queued",
		message: fmt.Sprintf("is behind %s/%s, which waits in the queue %s", e.Gang.Namespace, name, e.queue.name),
	}
}

// seatExtras gives what room is left to the members beyond the minimum, singly or by group.
func (c *cluster) seatExtras() {
	for _, e := range c.short {
		if e.Status.PlacedAt == nil || e.Status.Message != "" {
			continue
		}
		for _, set := range e.Sets {
			if why := c.seatExtrasOf(e, set); why != (cause{}) && e.Status.Message == "" {
				why.message = fmt.Sprintf(
					"%d more pods of %s wait; the next %s",
					len(set.Unseated(set.Wanted)),
					set.Name,
					why.message,
				)
				e.explain(why)
			}
		}
	}
}

func (c *cluster) seatExtrasOf(e *entry, set *gang.Set) cause {
	groups := inGroups(set.Unseated(set.Wanted), max(1, int(set.GroupSize)))
	// All at once is quickest, and halving finds how many fit.
	for batch := len(groups); len(groups) > 0; batch = min(batch, len(groups)) {
		r := request{entry: e}
		r.add(set, slices.Concat(groups[:batch]...))
		why := cmp.Or(
			e.queue.closed(),
			e.queue.overLimit(r),
			overQuota(c.quotas[e.Gang.Namespace], r.withIdleSeats(), true),
		)
		if why == (cause{}) {
			why = c.seatBehindReservation(r)
		}
		switch {
		case why == cause{}:
			groups = groups[batch:]
		case batch == 1:
			return why
		default:
			batch /= 2
		}
	}
	return cause{}
}

func inGroups(members []int, size int) (groups [][]int) {
	for i, member := range members {
		if i == 0 || member/size != members[i-1]/size {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], member)
	}
	return groups
}
