package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// workState says whether a usage includes some work.
type workState int

const (
	inUse workState = iota
	toCome
)

// borrowsFor reports whether some work of the queue is above its entitlement to a resource that a claimant needs.
func (q *queue) borrowsFor(needs, work fit.Amounts, use usage, state workState) bool {
	for name, amount := range work {
		used := use.of(q, name) - q.inDoubt[name]
		if state == toCome {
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

// borrowsAgainst reports whether some work of a leaf is borrowed at every level on its side of the tree.
func (q *queue) borrowsAgainst(claimant *queue, needs, work fit.Amounts, use usage, state workState) bool {
	_, theirs := sides(claimant, q)
	for ; q != theirs.parent; q = q.parent {
		if !q.borrowsFor(needs, work, use, state) {
			return false
		}
	}
	return true
}

// mayPreempt reports whether a gang's priority lets it take the room of another.
func (e *entry) mayPreempt(victim *entry) bool {
	return victim.queue == e.queue && e.queue.AllowsPreempt && victim.Priority < e.Priority
}

// longestChain makes evictions stop. Each claim starts one gang, and leaves only victims that are further down a chain.
// The other rules make a circle rare, but with several resources they cannot rule it out.
const longestChain = 3

func (d *decision) mayEvict(e *entry) bool {
	return d.evictsAny && !e.NeverEvicts && e.Storage == Stored && e.EvictionChain < longestChain &&
		e.TakeBacks < mostTakeBacks
}

// mayReclaim reports whether a gang could reclaim some work of a leaf, without preempting as well.
func (d *decision) mayReclaim(e *entry, needs fit.Amounts, from *queue, work fit.Amounts, state workState) bool {
	if !from.lendsBack(e.queue) {
		return false
	}
	ours, _ := sides(e.queue, from)
	return e.queue.entitled(needs, ours, d.settled) && from.borrowsAgainst(e.queue, needs, work, d.settled, state)
}

// workloads has, for each leaf, one example of each mix of resources that some of its work uses.
// The mix is all that decides which entitlements count for the work.
type workloads map[*queue][]fit.Amounts

func (w workloads) add(q *queue, work fit.Amounts) {
	sameMix := func(other fit.Amounts) bool {
		return maps.EqualFunc(work, other, func(_, _ int64) bool { return true })
	}
	if !slices.ContainsFunc(w[q], sameMix) {
		w[q] = append(w[q], work)
	}
}

func (w workloads) contain(test func(q *queue, work fit.Amounts) bool) bool {
	for q, examples := range w {
		if slices.ContainsFunc(examples, func(work fit.Amounts) bool { return test(q, work) }) {
			return true
		}
	}
	return false
}

// placeByRight lets a gang pass the reservations of other queues within its guarantee, and where it could otherwise
// evict for its room.
func (d *decision) placeByRight(e *entry) (fit.Placement, bool) {
	if len(d.reservations) == 0 || len(e.queue.reservations) > 0 || d.failedSearches >= maxFailedSearches {
		return nil, false
	}
	if !d.mayEvict(e) && !e.queue.hasGuarantee() {
		return nil, false
	}
	if !d.cluster.CouldFit(e.Required.Demands, e.limits) || d.excessOf(e, e.Required).isSet() || !d.mayPassAll(e) {
		return nil, false
	}
	placement, fits := d.cluster.Place(e.Required.Demands, e.limits)
	if !fits {
		d.failedSearches++
	}
	return placement, fits
}

func (d *decision) mayPassAll(e *entry) bool {
	needs := fit.Total(e.Required.Demands)
	borrows := func(q *queue, work fit.Amounts) bool { return d.mayReclaim(e, needs, q, work, inUse) }
	if d.mayEvict(e) && (d.hasLowerPriorities(e) || d.candidates().workloads.contain(borrows)) {
		return true
	}
	return !slices.ContainsFunc(d.reservations, func(r *reservation) bool {
		holder := r.holder
		work := fit.Total(holder.Required.Demands)
		wouldBorrow := d.mayEvict(e) && holder.Evictable && d.mayReclaim(e, needs, holder.queue, work, toCome)
		return r.constrains(e, d.Now) && !wouldBorrow && !e.queue.guaranteesAgainst(holder.queue, needs, d.settled)
	})
}

func (q *queue) hasGuarantee() bool {
	return q != nil && (len(q.share.Kept) > 0 || q.parent.hasGuarantee())
}

// guaranteesAgainst reports whether more work of a leaf fits a guarantee that another leaf has no part in.
// The guarantee must cover each kind of device that the work needs.
func (q *queue) guaranteesAgainst(other *queue, needs fit.Amounts, use usage) bool {
	for ; !other.isUnder(q); q = q.parent {
		covered := 0
		uncovered := 0
		for name, needed := range needs {
			kept := q.share.Kept[name]
			if use.of(q, name)+needed <= kept {
				covered++
			} else if kept > 0 || fit.IsDevice(name) {
				uncovered++
			}
		}
		if covered > 0 && uncovered == 0 {
			return true
		}
	}
	return false
}

// noteGrowth remembers the queues that have new seats, and those whose new seats could be evicted.
func (d *decision) noteGrowth(e *entry, work fit.Amounts) {
	for q := e.queue; q != nil; q = q.parent {
		q.grew = true
	}
	evictable := e.Evictable || len(e.Surplus) > 0
	if evictable && e.queue.AllowsReclaim {
		d.grown.add(e.queue, work)
	}
}

// noteOvertaken asks for the decision to be made again, if it has just lent room that a gang could reclaim.
func (d *decision) noteOvertaken(e *entry, needs fit.Amounts) {
	borrows := func(q *queue, work fit.Amounts) bool { return d.mayReclaim(e, needs, q, work, inUse) }
	if d.goFirst != nil || !d.grown.contain(borrows) || !d.wantsMore(e) {
		return
	}
	if d.overtaken == nil {
		d.overtaken = keySet{}
	}
	d.overtaken[e.Key] = true
}

// countsOnNewSeats reports whether a victim's side of the tree may borrow only by seats that this decision has given.
// Those may never be stored, so the claim is left to the decision that sees them.
func (c *claim) countsOnNewSeats() bool {
	return slices.ContainsFunc(c.untouched, func(victim *candidate) bool {
		if victim.gang.queue == c.holder.queue {
			return false
		}
		_, theirs := sides(c.holder.queue, victim.gang.queue)
		return theirs.grew
	})
}

// invitesReclaim reports whether the claimant would make its queue borrow more, while a gang waits that could take
// that back. The claimant would be evicted in turn, and two queues could go round and round like that.
func (d *decision) invitesReclaim(c *claim) bool {
	own := c.holder.queue
	work := fit.Total(c.holder.Required.Demands)
	after := d.settled.clone()
	c.count(after, 1)
	return d.entitledWaiters().contain(func(q *queue, needs fit.Amounts) bool {
		if !own.lendsBack(q) || !own.borrowsAgainst(q, needs, work, after, inUse) {
			return false
		}
		_, ours := sides(q, own)
		for name := range work {
			if name != corev1.ResourcePods && after.of(ours, name) > d.settled.of(ours, name) {
				return true
			}
		}
		return false
	})
}

// entitledWaiters has the minimums of the waiting gangs that are within their queues' entitlements.
func (d *decision) entitledWaiters() workloads {
	if d.entitledWaiting != nil {
		return d.entitledWaiting
	}
	d.entitledWaiting = workloads{}
	for _, e := range d.short {
		if e.placed() || e.result.Placed || e.Claim != nil || !d.mayEvict(e) || !d.wantsMore(e) {
			continue
		}
		if needs := fit.Total(e.Required.Demands); e.queue.entitled(needs, e.queue, d.settled) {
			d.entitledWaiting.add(e.queue, needs)
		}
	}
	return d.entitledWaiting
}
