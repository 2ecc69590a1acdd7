package policy

import (
	"maps"
	"slices"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// findVictimsOfClaims counts the stored claims in the settled use.
func (d *decision) findVictimsOfClaims() {
	if len(d.claims) == 0 {
		return
	}
	gangs := make(map[plan.Key]*entry, len(d.placed))
	for _, e := range d.placed {
		gangs[e.Key] = e
	}
	slices.SortFunc(d.claims, func(a, b *claim) int { return byStanding(a.holder, b.holder) })
	for _, c := range d.claims {
		e := c.holder
		c.stands = e.Short && !e.placed() && !e.Obstacle.isSet() && !d.obstacleTo(e).isSet()
		for _, victim := range c.Victims {
			d.findUntouched(c, victim, gangs[victim.Key])
		}
		c.count(d.settled, 1)
	}
}

// findUntouched takes a gang that may be nil. The claim falls if that may no longer be evicted as the claim says.
func (d *decision) findUntouched(c *claim, victim Victim, e *entry) {
	if e == nil || e.UID != victim.UID || slices.Contains(e.EvictedFor, c.ID) || e.Ending {
		c.hasEvicted = true
		return
	}
	named := 0
	for _, members := range victim.Members {
		named += members.Len()
	}
	found := false
	for _, part := range candidatesOf(e) {
		isNamed := part.isWhole() && len(victim.Members) == 0
		for _, member := range part.members {
			isNamed = isNamed || victim.Members[part.set].Has(member)
		}
		if isNamed {
			c.untouched = append(c.untouched, part)
			found = true
			named -= len(slices.Compact(slices.Sorted(slices.Values(part.members))))
		}
	}
	permitted := c.holder.mayPreempt(e) || e.queue.lendsBack(c.holder.queue)
	asNamed := found && named == 0 && victim.Cause == causeOf(c.holder, e)
	if !permitted || !asNamed || c.holder.NeverEvicts || e.protectedUntil().After(d.Now) {
		c.stands = false
	}
}

// reviewClaimsUnderWay asks only that their seats still fit. To stop half way would waste the first victims.
func (d *decision) reviewClaimsUnderWay() {
	if len(d.claims) == 0 {
		return
	}
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	d.removeLeaving()
	for _, c := range d.claims {
		c.removeVictims(d.cluster)
	}
	for _, c := range d.claims {
		if c.stands && c.hasEvicted {
			_, fits := d.placeOnSeats(c)
			c.stands = fits && d.withinSettledLimits(c)
		}
	}
}

func (d *decision) withinSettledLimits(c *claim) bool {
	e := c.holder
	c.countSeats(d.settled, -1)
	defer c.countSeats(d.settled, 1)
	return !e.queue.exceeded(e.Required.Demands, d.settled).isSet()
}

// reviewUntouchedClaims must see the cluster as a search for victims does, or a claim would come and go for ever.
func (d *decision) reviewUntouchedClaims() {
	for _, c := range d.claims {
		if c.stands && !c.hasEvicted {
			d.prepareFor(c.holder, c.holder.Required)
			d.aheadOfLesserAsks(c.holder, func() { c.stands = d.needsAllVictims(c) && !d.hasWayAround(c) })
		}
	}
}

// needsAllVictims reports whether the claimant would start on its seats, by right, and with no victim to spare.
func (d *decision) needsAllVictims(c *claim) bool {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	v := d.newEviction(c.holder, d.moveBeyondCertainEnds(c))
	v.chooseAll(c.untouched, true)
	defer v.chooseAll(c.untouched, false)
	if !v.queuesAllow(v.reach()) || len(v.unfairAmong(c.untouched)) > 0 || !d.seatsFit(c) {
		return false
	}
	for _, victim := range c.untouched {
		v.choose(victim, false)
		if v.enough(v.reach()) {
			return false
		}
		v.choose(victim, true)
	}
	return true
}

// hasWayAround reports whether other victims would do, in place of one whose Gang cannot be written.
func (d *decision) hasWayAround(c *claim) bool {
	if c.unwritableVictim() == nil {
		return false
	}
	c.countSeats(d.settled, -1)
	c.countVictims(d.settled, -1)
	reaches := d.reachesOf(c.holder, fit.Total(c.holder.Required.Demands))
	c.count(d.settled, 1)
	return d.searchForClaim(c.holder, reaches, c) != nil
}

func (d *decision) seatsFit(c *claim) bool {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	_, fits := d.placeOnSeats(c)
	return fits
}

// placeOnSeats fails too if the seats are no longer those that the gang needs.
func (d *decision) placeOnSeats(c *claim) (fit.Placement, bool) {
	type member struct {
		set    string
		number int
	}
	seats := make(map[member]Seat, len(c.Seats))
	for _, seat := range c.Seats {
		seats[member{set: seat.Set, number: seat.Member}] = seat
	}
	b := c.holder.Required
	nodes := make([][]string, len(b.Demands))
	for i, demand := range b.Demands {
		for _, number := range demand.Members {
			seat, claimed := seats[member{set: demand.Name, number: number}]
			if !claimed || !maps.Equal(seat.Shape.Needs, demand.Needs) {
				return nil, false
			}
			nodes[i] = append(nodes[i], seat.Node)
		}
	}
	return d.cluster.PlaceAt(b.Demands, nodes)
}
