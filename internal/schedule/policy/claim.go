package policy

import (
	"fmt"
	"slices"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// stopPatience is how long after the end of its grace period a pod still counts as about to go.
const stopPatience = time.Minute

type keySet map[plan.Key]bool

// evictions is the part of a decision that is about claims.
type evictions struct {
	// evictsAny is set if some queue allows anything.
	evictsAny bool
	// claims hold room. One that ends does so until it is no longer stored.
	claims []*claim
	// claimed keeps their room from all placements.
	claimed []*fit.Reservation
	// settled is the use once all that is leaving has gone, and the claimants have come.
	settled usage
	// unsettled is set while a claim is about to change what is leaving. A search could then pick too many victims.
	unsettled bool
	// These two are worked out when first needed.
	pool            *pool
	entitledWaiting workloads

	searchBudget int
	// toldOfProtection counts the causes that speak of a minimum runtime.
	toldOfProtection int
	// grown has the seats that this decision has given in queues which allow reclaim.
	grown workloads
	// overtaken are the gangs that could reclaim those seats, and goFirst those of a first try at this decision.
	overtaken, goFirst keySet
}

// claim is a Claim within one decision.
type claim struct {
	*Claim
	holder *entry
	// untouched are the candidates of the victims that have yet to be evicted.
	untouched []*candidate
	// allowed is set if the queues and the victims still permit that, and stands if it also still pays off.
	allowed, stands bool
}

// count adds to a usage what the claim changes, beyond the pods that are leaving already.
func (c *claim) count(use usage, times int) {
	for _, seat := range c.Seats {
		use.add(c.holder.queue, seat.Shape.Needs, times)
	}
	for _, victim := range c.untouched {
		use.add(victim.gang.queue, victim.work, -times)
	}
}

func (c *claim) removeVictims(cluster *fit.Cluster) {
	for _, victim := range c.untouched {
		for _, part := range append(slices.Clip(victim.groups), victim) {
			for _, o := range part.occupants {
				cluster.Remove(o)
			}
		}
	}
}

// addSeats returns the occupants by seat, as demands of one pod each.
func (c *claim) addSeats(cluster *fit.Cluster) (demands []fit.Demand, placement fit.Placement) {
	for _, seat := range c.Seats {
		if o := cluster.Add(seat.Shape, seat.Node); o != nil {
			demands = append(demands, fit.Demand{Shape: seat.Shape, Count: 1})
			placement = append(placement, []*fit.Occupant{o})
		}
	}
	return demands, placement
}

// moveBeyondClaims takes the cluster to when all claimants but one, which may be nil, have started.
func (d *decision) moveBeyondClaims(except *claim) (demands []fit.Demand, placement fit.Placement) {
	for _, o := range d.leaving {
		d.cluster.Remove(o)
	}
	for _, c := range d.claims {
		if c == except {
			continue
		}
		c.removeVictims(d.cluster)
		more, occupants := c.addSeats(d.cluster)
		demands = append(demands, more...)
		placement = append(placement, occupants...)
	}
	return demands, placement
}

func (d *decision) roomOfClaims(except *claim) []*fit.Reservation {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	demands, placement := d.moveBeyondClaims(except)
	if len(demands) == 0 {
		return nil
	}
	return []*fit.Reservation{d.cluster.Reserve(demands, placement)}
}

// claimOrWait serves a gang that has no room now. A decision makes one claim at most, and the next follows once its
// victims are leaving. So no two claims count on the same room.
func (d *decision) claimOrWait(e *entry) Cause {
	if e.EvictionChain >= longestChain {
		cause := d.wait(e)
		cause.Message += "; it evicts nothing, since it is the last victim of a chain of evictions"
		return cause
	}
	if !d.mayEvict(e) {
		return d.wait(e)
	}
	needs := fit.Total(e.Required.Demands)
	d.noteOvertaken(e, needs)
	c := d.findClaim(e, needs)
	if c == nil {
		return d.withProtection(d.wait(e), e, needs)
	}
	d.claims = append(d.claims, c)
	d.claimed = d.roomOfClaims(nil)
	d.unsettled = true
	c.count(d.settled, 1)
	return d.hold(c)
}

// withProtection tells the first few gangs that only time may keep them from evicting.
func (d *decision) withProtection(cause Cause, e *entry, needs fit.Amounts) Cause {
	if d.toldOfProtection == firstFew {
		return cause
	}
	evictable := func(other *entry) bool {
		return e.mayPreempt(other) || d.mayReclaim(e, needs, other.queue, other.used, false)
	}
	if slices.ContainsFunc(d.candidates().protected, evictable) {
		d.toldOfProtection++
		cause.Message += "; gangs that it could evict have yet to reach their minimum runtime"
	}
	return cause
}

// hold keeps a claim for the next decision.
func (d *decision) hold(c *claim) Cause {
	e := c.holder
	e.result.Claim = c.Claim
	e.result.NextRank = e.Rank
	promise(d.chargesOfBatch(e, e.Required), false)
	return Cause{Reason: tracking.Evicting, Message: d.describe(c)}
}

// reachesOf returns, the highest first, the queues within whose entitlement a gang might reclaim from their siblings.
// It ends with nil if the gang might preempt.
func (d *decision) reachesOf(e *entry, needs fit.Amounts) (reaches []*queue) {
	p := d.candidates()
	lowest, hasAny := p.lowest[e.queue]
	preempts := hasAny && e.queue.AllowsPreempt && lowest < e.Priority
	if preempts {
		reaches = append(reaches, nil)
	} else if !e.queue.entitled(needs, e.queue, d.settled) {
		return nil
	}
	for reach := e.queue; reach.parent != nil; reach = reach.parent {
		borrows := func(q *queue, work fit.Amounts) bool {
			isCousin := q.isUnder(reach.parent) && !q.isUnder(reach)
			return isCousin && q.lendsBack(e.queue) && q.owes(e.queue, needs, work, d.settled, false)
		}
		if p.workloads.contain(borrows) {
			reaches = append(reaches, reach)
		}
	}
	slices.Reverse(reaches)
	return reaches
}

func (d *decision) findClaim(e *entry, needs fit.Amounts) *claim {
	if d.unsettled || len(d.overtaken) > 0 || (d.searchBudget <= 0 && e.queue.searched) {
		return nil
	}
	reaches := d.reachesOf(e, needs)
	if len(reaches) == 0 || !d.couldEverFit(e.Required, e.limits.Exclude) {
		return nil
	}
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	v := d.newEviction(e, d.moveBeyondCertainEnds(nil))
	if !e.queue.searched {
		v.assured = assuredTries
	}
	e.queue.searched = true
	if v.enough(nil) {
		d.searchBudget -= minimumTryCost
		return nil
	}
	chosen := v.findVictims(reaches)
	defer v.chooseAll(chosen, false)
	if len(chosen) == 0 || v.invitesReclaim(d.settled) {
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

// moveBeyondCertainEnds is moveBeyondClaims, but counts on no pod that is overdue, and no victim that is untouched.
func (d *decision) moveBeyondCertainEnds(except *claim) usage {
	use := d.settled.clone()
	for _, o := range d.leaving {
		overdueAt := overdueTime(o)
		if overdueAt.IsZero() || overdueAt.After(d.Now) {
			d.cluster.Remove(o)
			d.timer.RecheckBy(overdueAt)
		}
	}
	for _, c := range d.claims {
		if c == except {
			c.count(use, -1)
			continue
		}
		c.addSeats(d.cluster)
		for _, victim := range c.untouched {
			use.add(victim.gang.queue, victim.work, 1)
		}
	}
	return use
}

// overdueTime is zero for a pod that has not been deleted yet.
func overdueTime(o *fit.Occupant) time.Time {
	if o.Pod.DeletionTimestamp == nil {
		return time.Time{}
	}
	return o.Pod.DeletionTimestamp.Add(stopPatience)
}

// describe says what a claimant waits for.
func (d *decision) describe(c *claim) string {
	first := c.Victims[0]
	message := fmt.Sprintf("takes the room of %s/%s", first.Key.Namespace, first.Job)
	if more := len(c.Victims) - 1; more > 0 {
		message += fmt.Sprintf(" and %d more", more)
	}
	for _, victim := range c.untouched {
		if e := victim.gang; e.Storage == Refused {
			return message + fmt.Sprintf(", but the Gang of %s/%s cannot be written", e.Key.Namespace, e.Job)
		}
	}
	nodes := map[string]bool{}
	for _, seat := range c.Seats {
		nodes[seat.Node] = true
	}
	for _, o := range d.leaving {
		overdueAt := overdueTime(o)
		if overdueAt.IsZero() || !nodes[o.NodeName()] {
			continue
		}
		if !overdueAt.After(d.Now) {
			const format = ", but pod %s/%s on %s has not stopped, although its grace period is over"
			return message + fmt.Sprintf(format, o.Pod.Namespace, o.Pod.Name, o.NodeName())
		}
		d.timer.RecheckBy(overdueAt)
	}
	return message + ", and waits for the evicted pods to stop"
}
