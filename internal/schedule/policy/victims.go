package policy

import (
	"fmt"
	"slices"
	"sort"

	"muster.dev/muster/internal/schedule/fit"
)

// eviction is a what-if in which some candidates are gone. It changes the cluster, and its caller rolls that back.
type eviction struct {
	*decision
	claimant *entry
	needs    fit.Amounts
	use      usage
	// chosenBelow counts the chosen candidates of other queues, by the highest entitlement that they oblige the
	// claimant to keep to.
	chosenBelow map[*queue]int
	tried       map[string]bool
	assured     int
}

func (d *decision) newEviction(e *entry, use usage) *eviction {
	needs := fit.Total(e.Required.Demands)
	return &eviction{decision: d, claimant: e, needs: needs, use: use, chosenBelow: map[*queue]int{}}
}

func (v *eviction) choose(c *candidate, chosen bool) {
	if c.chosen == chosen {
		return
	}
	c.chosen = chosen
	if c.gang.queue != v.claimant.queue {
		ours, _ := sides(v.claimant.queue, c.gang.queue)
		v.chosenBelow[ours] += signOf(chosen)
	}
	v.update(c)
	for _, group := range c.groups {
		v.update(group)
	}
}

func (v *eviction) chooseAll(candidates []*candidate, chosen bool) {
	for _, c := range candidates {
		v.choose(c, chosen)
	}
}

func signOf(positive bool) int {
	if positive {
		return 1
	}
	return -1
}

func (v *eviction) update(c *candidate) {
	gone := c.chosen || (c.whole != nil && c.whole.chosen)
	if c.gone == gone {
		return
	}
	c.gone = gone
	v.use.add(c.gang.queue, c.own, -signOf(gone))
	for _, o := range c.occupants {
		if gone {
			v.cluster.Remove(o)
		} else {
			v.cluster.Restore(o)
		}
	}
}

// reach is the highest queue whose entitlement the chosen candidates oblige the claimant to keep to, or nil.
func (v *eviction) reach() (highest *queue) {
	for q := v.claimant.queue; q != nil; q = q.parent {
		if v.chosenBelow[q] > 0 {
			highest = q
		}
	}
	return highest
}

func (v *eviction) queuesAllow(reach *queue) bool {
	q := v.claimant.queue
	return q.entitled(v.needs, reach, v.use) && !q.exceeded(v.claimant.Required.Demands, v.use).isSet()
}

func (v *eviction) enough(reach *queue) bool {
	return v.queuesAllow(reach) && fitsIn(v.cluster, v.claimant.Required, v.claimant.limits.Exclude)
}

// findVictims leaves those that it returns chosen. It tries to reclaim from as far away in the tree as the claimant's
// entitlements allow, and last to preempt alone.
func (v *eviction) findVictims(reaches []*queue) []*candidate {
	for _, reach := range reaches {
		v.tried = map[string]bool{}
		if chosen := v.findFairSet(v.eligible(reach), reach, nil); chosen != nil {
			return chosen
		}
	}
	return nil
}

// eligible puts last the gangs of a borrower that are not among the first to make up what it has borrowed.
// One of those goes only where it sits better than they do.
func (v *eviction) eligible(reach *queue) []*candidate {
	var borrowedGroups, lowerGroups, borrowed, lower, others []*candidate
	own := v.claimant.queue
	left := v.use.clone()
	for _, c := range v.candidates().all {
		q := c.gang.queue
		preempts := v.claimant.mayPreempt(c.gang)
		if len(c.gang.result.Seats) > 0 || (!preempts && !v.mayTake(c, reach)) {
			continue
		}
		switch {
		case preempts && c.isWhole():
			lower = append(lower, c)
		case preempts:
			lowerGroups = append(lowerGroups, c)
		case !q.borrowsAgainst(own, v.needs, c.work, left, inUse):
			others = append(others, c)
		case c.isWhole():
			borrowed = append(borrowed, c)
			left.add(q, c.own, -1)
		default:
			borrowedGroups = append(borrowedGroups, c)
			left.add(q, c.own, -1)
		}
	}
	return slices.Concat(borrowedGroups, lowerGroups, borrowed, lower, others)
}

func (v *eviction) mayTake(c *candidate, reach *queue) bool {
	own := v.claimant.queue
	q := c.gang.queue
	return reach != nil && q.isUnder(reach.parent) && q.lendsBack(own) &&
		q.borrowsAgainst(own, v.needs, c.work, v.use, inUse)
}

// findFairSet tries again without each victim of a queue that would lose more than it has borrowed,
// since every fair set lacks one of those.
func (v *eviction) findFairSet(ordered []*candidate, reach *queue, banned []int) []*candidate {
	key := fmt.Sprint(slices.Sorted(slices.Values(banned)))
	if v.tried[key] || (v.searchBudget <= 0 && v.assured <= 0) {
		return nil
	}
	v.tried[key] = true
	v.searchBudget -= max(minimumTryCost, len(ordered))
	v.assured--
	allowed := slices.Clone(ordered)
	for _, i := range banned {
		allowed[i] = nil
	}
	chosen := v.fewestAmong(slices.DeleteFunc(allowed, func(c *candidate) bool { return c == nil }), reach)
	unfair := v.unfairAmong(chosen)
	if len(unfair) == 0 {
		return chosen
	}
	v.chooseAll(chosen, false)
	for _, c := range slices.Backward(unfair) {
		if found := v.findFairSet(ordered, reach, append(slices.Clip(banned), slices.Index(ordered, c))); found != nil {
			return found
		}
	}
	return nil
}

// fewestAmong chooses candidates in order until they are enough, and then spares each that it can, the last first.
func (v *eviction) fewestAmong(ordered []*candidate, reach *queue) []*candidate {
	first := v.shortestPrefix(ordered, reach)
	if len(first) == 0 {
		return nil
	}
	v.spareOffNodes(first, reach)
	chosen := slices.DeleteFunc(slices.Clone(first), func(c *candidate) bool { return !c.chosen })
	// Sparing the last victim of a far queue frees the claimant from an entitlement, and then more can be spared.
	for before := len(chosen) + 1; len(chosen) < before; {
		before = len(chosen)
		for _, c := range slices.Backward(chosen) {
			v.spareIfEnough(c)
		}
		chosen = slices.DeleteFunc(chosen, func(c *candidate) bool { return !c.chosen })
	}
	return chosen
}

// shortestPrefix leaves none chosen if even all are too few. Few are mostly enough, so it starts from below.
func (v *eviction) shortestPrefix(ordered []*candidate, reach *queue) []*candidate {
	length := 0
	enough := func(n int) bool {
		v.chooseAll(ordered[min(n, length):max(n, length)], n > length)
		length = n
		return v.enough(reach)
	}
	low := 1
	high := min(1, len(ordered))
	for !enough(high) {
		if high == len(ordered) {
			v.chooseAll(ordered, false)
			return nil
		}
		low = high + 1
		high = min(2*high, len(ordered))
	}
	shortest := min(high, low+sort.Search(high-low, func(n int) bool { return enough(low + n) }))
	if !enough(shortest) {
		// The search for a placement is not exhaustive, so more room does not always help it.
		v.chooseAll(ordered, false)
		return nil
	}
	return ordered[:shortest]
}

// spareOffNodes is a short cut, which spares at once all that are not on the nodes that the claimant would get.
func (v *eviction) spareOffNodes(chosen []*candidate, reach *queue) {
	nodes := map[string]bool{}
	for _, seat := range v.seats() {
		nodes[seat.Node] = true
	}
	onNodes := func(o *fit.Occupant) bool { return o != nil && nodes[o.NodeName()] }
	for _, c := range chosen {
		v.choose(c, slices.ContainsFunc(c.occupants, onNodes))
	}
	for _, c := range chosen {
		if v.queuesAllow(reach) {
			break
		}
		v.choose(c, true)
	}
	if !v.enough(reach) {
		v.chooseAll(chosen, true)
	}
}

func (v *eviction) spareIfEnough(c *candidate) {
	if c.whole != nil && c.whole.chosen {
		return
	}
	v.choose(c, false)
	if !v.enough(v.reach()) {
		v.choose(c, true)
	}
}

// seats returns where the claimant would be, if it fits.
func (v *eviction) seats() []Seat {
	defer v.cluster.Rollback(v.cluster.Checkpoint())
	limits := v.claimant.limits
	limits.Reservations = nil
	placement, fits := v.cluster.Place(v.claimant.Required.Demands, limits)
	if !fits {
		return nil
	}
	return seatsOf(v.claimant.Required, placement)
}

// unfairAmong returns the victims below a queue that would be within its entitlement even if it kept any one of them.
// A whole gang counts by its minimum here, or it could come straight back as a claimant.
func (v *eviction) unfairAmong(chosen []*candidate) []*candidate {
	own := v.claimant.queue
	var levels []*queue
	below := map[*queue][]*candidate{}
	fair := map[*queue]bool{}
	for _, c := range chosen {
		if c.gang.queue == own || (c.whole != nil && c.whole.chosen) {
			continue
		}
		_, theirs := sides(own, c.gang.queue)
		for q := c.gang.queue; q != theirs.parent; q = q.parent {
			if below[q] == nil {
				levels = append(levels, q)
			}
			below[q] = append(below[q], c)
			fair[q] = fair[q] || q.borrowsFor(v.needs, c.own, v.use, toCome)
		}
	}
	for _, q := range levels {
		if !fair[q] {
			return below[q]
		}
	}
	return nil
}
