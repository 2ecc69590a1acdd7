package policy

import (
	"slices"

	"muster.dev/muster/internal/schedule/fit"
)

// sides returns the two siblings below which two different leaves are.
func sides(claimant, victim *queue) (ours, theirs *queue) {
	ours = claimant
	for !victim.isUnder(ours.parent) {
		ours = ours.parent
	}
	theirs = victim
	for theirs.parent != ours.parent {
		theirs = theirs.parent
	}
	return ours, theirs
}

// entitled reports whether more work fits the entitlements from a leaf up to a queue above it, which may be nil.
func (q *queue) entitled(needs fit.Amounts, upTo *queue, use usage) bool {
	for ; upTo != nil && q != upTo.parent; q = q.parent {
		for name, needed := range needs {
			if use.of(q, name)+needed > q.share.Entitlement[name] && q.share.Counts(name, needs) {
				return false
			}
		}
	}
	return true
}

// borrowsFor reports whether some work of the queue is above its entitlement to a resource that a claimant needs.
// The usage includes the work, unless that is to be added.
func (q *queue) borrowsFor(needs, work fit.Amounts, use usage, added bool) bool {
	for name, amount := range work {
		used := use.of(q, name)
		if added {
			used += amount
		}
		if amount > 0 && needs[name] > 0 && used > q.share.Entitlement[name] && q.share.Counts(name, work) {
			return true
		}
	}
	return false
}

// lendsBack reports whether the rules of a leaf and the queues above it let another leaf reclaim from it.
func (q *queue) lendsBack(claimant *queue) bool {
	if q == claimant || !q.AllowsReclaim {
		return false
	}
	_, theirs := sides(claimant, q)
	for ; q != theirs.parent; q = q.parent {
		if q.Unreclaimable {
			return false
		}
	}
	return true
}

// owes reports whether some work of a leaf is borrowed at every level on its side of the tree.
func (q *queue) owes(claimant *queue, needs, work fit.Amounts, use usage, added bool) bool {
	_, theirs := sides(claimant, q)
	for ; q != theirs.parent; q = q.parent {
		if !q.borrowsFor(needs, work, use, added) {
			return false
		}
	}
	return true
}

// mayPreempt reports whether a gang's priority lets it take the room of another.
func (e *entry) mayPreempt(victim *entry) bool {
	return victim.queue == e.queue && e.queue.AllowsPreempt && victim.Priority < e.Priority
}

func (d *decision) mayEvict(e *entry) bool {
	return d.evictsAny && !e.NeverEvicts && e.Storage == Stored
}

// mayReclaim reports whether a gang could reclaim some work of a leaf, without preempting as well.
func (d *decision) mayReclaim(e *entry, needs fit.Amounts, from *queue, work fit.Amounts, added bool) bool {
	if !from.lendsBack(e.queue) {
		return false
	}
	ours, _ := sides(e.queue, from)
	return e.queue.entitled(needs, ours, d.settled) && from.owes(e.queue, needs, work, d.settled, added)
}

// placeAheadOfBorrowers lets a gang pass the reservations of other queues where it could otherwise evict for its room.
func (d *decision) placeAheadOfBorrowers(e *entry) (fit.Placement, bool) {
	if !d.mayEvict(e) || len(d.reservations) == 0 || len(e.queue.reservations) > 0 {
		return nil, false
	}
	if !d.cluster.CouldFit(e.Required.Demands, e.limits) || d.excessOf(e, e.Required).isSet() {
		return nil, false
	}
	needs := fit.Total(e.Required.Demands)
	borrows := func(q *queue) bool { return d.mayReclaim(e, needs, q, q.used, false) }
	mustWaitFor := func(r *reservation) bool {
		work := fit.Total(r.holder.Required.Demands)
		return r.constrains(e, d.Now) && !(r.holder.Evictable && d.mayReclaim(e, needs, r.holder.queue, work, true))
	}
	if slices.ContainsFunc(d.reservations, mustWaitFor) && !slices.ContainsFunc(d.candidates().queues, borrows) {
		return nil, false
	}
	if d.failedSearches >= maxFailedSearches {
		return nil, false
	}
	placement, fits := d.cluster.Place(e.Required.Demands, e.limits)
	if !fits {
		d.failedSearches++
	}
	return placement, fits
}

// noteGrowth remembers the queues whose new seats could be evicted.
func (d *decision) noteGrowth(e *entry) {
	evictable := e.Evictable || len(e.Surplus) > 0
	if evictable && e.queue.AllowsReclaim && !slices.Contains(d.grown, e.queue) {
		d.grown = append(d.grown, e.queue)
	}
}

// noteOvertaken asks for the decision to be made again, if it has just lent room that a gang could reclaim.
func (d *decision) noteOvertaken(e *entry, needs fit.Amounts) {
	borrows := func(q *queue) bool { return d.mayReclaim(e, needs, q, q.used, false) }
	if d.goFirst != nil || !slices.ContainsFunc(d.grown, borrows) {
		return
	}
	if d.overtaken == nil {
		d.overtaken = keySet{}
	}
	d.overtaken[e.Key] = true
}
