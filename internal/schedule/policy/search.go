package policy

import (
	"slices"

	"muster.dev/muster/internal/schedule/fit"
)

// One try at a set of victims costs as much as it has candidates, and at least the minimum, out of one budget for
// the whole decision. The first gang of each of the first queues gets a few tries even if that is spent.
const (
	searchBudget   = 20_000
	minimumTryCost = 100
	assuredTries   = 4
	assuredQueues  = 8
)

// A gang that keeps being taken back would evict again for each of its tries.
const mostTakeBacks = 2

// AwaitsMinRuntime is part of the message of a gang that could evict others once they have run for long enough.
const AwaitsMinRuntime = "gangs that it could evict have yet to reach their minimum runtime"

// claimOrWait serves a gang that has no room now. A decision makes one claim at most, and the next follows once its
// victims are leaving. So no two claims count on the same room.
func (d *decision) claimOrWait(e *entry) Cause {
	if !d.evictsAny || e.NeverEvicts || e.Storage != Stored {
		return d.wait(e)
	}
	c, hindrance := d.findClaim(e)
	if c == nil {
		return d.adding(hindrance, d.wait(e))
	}
	if e.OnlySums {
		return e.admitOnSums(SumsInvited)
	}
	d.claims = append(d.claims, c)
	// The stored claims keep their room without this one too, since its victims may never go.
	d.claimed = slices.Concat(d.claimed, d.roomOfClaims(nil))
	d.unsettled = true
	c.count(d.settled, 1)
	return d.hold(c)
}

// adding tells the first few gangs why they evict nothing.
func (d *decision) adding(hindrance string, cause Cause) Cause {
	if hindrance != "" && d.hindered < firstFew {
		d.hindered++
		cause.Message += "; " + hindrance
	}
	return cause
}

// findClaim returns a claim, or else what keeps the gang from evicting if that is more than a lack of victims.
func (d *decision) findClaim(e *entry) (c *claim, hindrance string) {
	switch {
	case e.EvictionChain >= longestChain:
		return nil, "it evicts nothing, since it is the last victim of a chain of evictions"
	case e.TakeBacks >= mostTakeBacks:
		return nil, "it evicts nothing, since it could not start where it was given room"
	}
	if r := d.delayedAtLimit(e, e.Required); r != nil && r.holder.queue == e.queue {
		return nil, ""
	}
	needs := fit.Total(e.Required.Demands)
	d.noteOvertaken(e, needs)
	if d.hindered < firstFew && d.hasProtectedVictims(e, needs) {
		hindrance = AwaitsMinRuntime
	}
	if d.unsettled || len(d.overtaken) > 0 || slices.ContainsFunc(e.queue.hopeless, e.needsAtLeast) {
		return nil, hindrance
	}
	reaches := d.reachesOf(e, needs)
	if len(reaches) == 0 || !d.mostToFree(e, needs).Covers(fit.Least(e.Required.Demands)) || !d.wantsMore(e) {
		return nil, hindrance
	}
	if d.searchBudget <= 0 && !d.isAssured(e) {
		return nil, "it has not looked for victims, since gangs ahead of it took all the search"
	}
	c = d.searchForClaim(e, reaches, nil)
	switch {
	case c == nil:
		return nil, hindrance
	case c.countsOnNewSeats():
		d.unsettled = true
		return nil, hindrance
	case d.invitesReclaim(c):
		return nil, "it preempts nothing, since it would borrow room that a gang of another queue waits to reclaim"
	default:
		return c, ""
	}
}

func (d *decision) isAssured(e *entry) bool {
	return !e.queue.searched && d.searchedQueues < assuredQueues
}

// needsAtLeast reports whether a gang fits only where an earlier one of its queue does. That had no lower priority.
func (e *entry) needsAtLeast(earlier *entry) bool {
	if len(earlier.limits.Exclude) > 0 {
		return false
	}
	return slices.EqualFunc(e.Required.Demands, earlier.Required.Demands, fit.Demand.AtLeast)
}

func (d *decision) hasProtectedVictims(e *entry, needs fit.Amounts) bool {
	return slices.ContainsFunc(d.candidates().protected, func(other *entry) bool {
		return e.mayPreempt(other) || d.mayReclaim(e, needs, other.queue, other.used, inUse)
	})
}

// mostToFree is a quick upper bound on the room that a gang could come by.
func (d *decision) mostToFree(e *entry, needs fit.Amounts) fit.Amounts {
	most := d.cluster.Free()
	most.Add(d.leavingTotal, 1)
	p := d.candidates()
	for q, byPriority := range p.totals {
		borrows := func(work fit.Amounts) bool { return q.borrowsAgainst(e.queue, needs, work, d.settled, inUse) }
		reclaims := q.lendsBack(e.queue) && slices.ContainsFunc(p.workloads[q], borrows)
		for priority, amounts := range byPriority {
			if reclaims || (q == e.queue && priority < e.Priority) {
				most.Add(amounts, 1)
			}
		}
	}
	return most
}

// reachesOf returns, the highest first, the queues within whose entitlement a gang might reclaim from their siblings.
// It ends with onlyPreempting if the gang might do that.
func (d *decision) reachesOf(e *entry, needs fit.Amounts) (reaches []*queue) {
	if d.hasLowerPriorities(e) {
		reaches = append(reaches, onlyPreempting)
	} else if !e.queue.entitled(needs, e.queue, d.settled) {
		return nil
	}
	for reach := e.queue; reach.parent != nil; reach = reach.parent {
		borrows := func(q *queue, work fit.Amounts) bool {
			isCousin := q.isUnder(reach.parent) && !q.isUnder(reach)
			return isCousin && q.lendsBack(e.queue) && q.borrowsAgainst(e.queue, needs, work, d.settled, inUse)
		}
		if d.candidates().workloads.contain(borrows) {
			reaches = append(reaches, reach)
		}
	}
	slices.Reverse(reaches)
	return reaches
}

// onlyPreempting is the reach of a claim that takes nothing from other queues, and so keeps to no entitlement.
var onlyPreempting *queue

func (d *decision) hasLowerPriorities(e *entry) bool {
	for priority := range d.candidates().totals[e.queue] {
		if e.queue.AllowsPreempt && priority < e.Priority {
			return true
		}
	}
	return false
}

// searchForClaim returns nil too if the gang needs no victim. It leaves out a claim, which may be nil.
func (d *decision) searchForClaim(e *entry, reaches []*queue, except *claim) *claim {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	v := d.newEviction(e, d.moveBeyondCertainEnds(except))
	if d.isAssured(e) {
		v.assured = assuredTries
		e.queue.searched = true
		d.searchedQueues++
	}
	if v.enough(onlyPreempting) {
		d.searchBudget -= minimumTryCost
		return nil
	}
	chosen := v.findVictims(reaches)
	defer v.chooseAll(chosen, false)
	if len(chosen) == 0 {
		e.queue.hopeless = append(e.queue.hopeless, e)
		return nil
	}
	c := &claim{Claim: &Claim{Seats: v.seats(), Victims: victimsOf(chosen, e)}, holder: e}
	c.untouched = slices.DeleteFunc(slices.Clone(chosen), func(c *candidate) bool {
		return c.whole != nil && c.whole.chosen
	})
	if !d.seatsFit(c) {
		return nil
	}
	return c
}
