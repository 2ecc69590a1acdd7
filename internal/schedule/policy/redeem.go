package policy

import (
	"cmp"
	"maps"
	"slices"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// reviewClaims finds the victims of the stored claims, keeps the claims' room, and notes which of them still hold.
func (d *decision) reviewClaims() {
	if len(d.claims) == 0 {
		return
	}
	gangs := make(map[plan.Key]*entry, len(d.placed))
	for _, e := range d.placed {
		gangs[e.Key] = e
	}
	slices.SortFunc(d.claims, func(a, b *claim) int { return byStanding(a.holder, b.holder) })
	for _, c := range d.claims {
		c.allowed = true
		for _, victim := range c.Victims {
			d.findUntouched(c, victim, gangs[victim.Key])
		}
		c.count(d.settled, 1)
	}
	for _, c := range d.claims {
		c.stands = c.allowed && d.stillPaysOff(c)
	}
	d.claimed = d.roomOfClaims(nil)
}

// findUntouched takes a gang that may be nil.
func (d *decision) findUntouched(c *claim, victim Victim, e *entry) {
	if e == nil || e.UID != victim.UID || slices.Contains(e.EvictedFor, c.ID) || e.Ending {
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
		c.allowed = false
	}
}

// stillPaysOff reports whether the claimant would start on its seats, and needs all untouched victims gone for that.
func (d *decision) stillPaysOff(c *claim) bool {
	e := c.holder
	if !e.Short || e.placed() {
		return false
	}
	d.prepareFor(e, e.Required)
	if d.obstacleTo(e).isSet() || e.Obstacle.isSet() {
		return false
	}
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	if c.hasEvicted() {
		// To stop half way would waste the first victims, so the shares no longer count.
		d.moveBeyondClaims(c)
		c.removeVictims(d.cluster)
		return !e.queue.exceeded(e.Required.Demands, d.settledWithoutSeats(c)).isSet() && d.seatsFit(c)
	}
	v := d.newEviction(e, d.moveBeyondCertainEnds(c))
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

func (d *decision) settledWithoutSeats(c *claim) usage {
	use := d.settled.clone()
	for _, seat := range c.Seats {
		use.add(c.holder.queue, seat.Shape.Needs, -1)
	}
	return use
}

// hasEvicted is also true if a victim has gone by itself.
func (c *claim) hasEvicted() bool {
	untouched := map[*entry]bool{}
	for _, victim := range c.untouched {
		untouched[victim.gang] = true
	}
	return len(untouched) < len(c.Victims)
}

func (d *decision) seatsFit(c *claim) bool {
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	_, fits := d.placeOnSeats(c, nil)
	return fits
}

// placeOnSeats fails too if the seats are no longer those that the gang needs.
func (d *decision) placeOnSeats(c *claim, others []*fit.Reservation) (fit.Placement, bool) {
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
		for _, number := range b.Members[i] {
			seat, claimed := seats[member{set: demand.Name, number: number}]
			if !claimed || !maps.Equal(seat.Shape.Needs, demand.Needs) {
				return nil, false
			}
			nodes[i] = append(nodes[i], seat.Node)
		}
	}
	return d.cluster.PlaceAt(b.Demands, nodes, others)
}

// redeemClaims starts the claimants that fit by now, and drops the claims that no longer pay off.
func (d *decision) redeemClaims() {
	for _, c := range slices.Clone(d.claims) {
		e := c.holder
		if !e.Short || e.Storage != Stored {
			e.result.Cause = d.hold(c)
			continue
		}
		writable := !slices.ContainsFunc(
			c.untouched,
			func(victim *candidate) bool { return victim.gang.Storage == Refused },
		)
		d.redeem(c)
		settles := e.result.Evicts && len(c.untouched) == 0
		d.unsettled = d.unsettled || (writable && !settles)
	}
}

func (d *decision) redeem(c *claim) {
	e := c.holder
	d.prepareFor(e, e.Required)
	charges := d.chargesOfBatch(e, e.Required)
	_, overQuota := firstOver(charges)
	obstacle := cmp.Or(d.obstacleTo(e), e.Obstacle, overQuota)
	if !obstacle.isSet() && !awaitsCreation(charges) {
		d.tryToStart(c, charges)
	}
	if e.result.Placed {
		return
	}
	if obstacle.isSet() || !c.stands {
		e.result.Cause = cmp.Or(obstacle, e.queue.inLine)
		e.result.NextRank = e.Rank
		return
	}
	e.result.Cause = d.hold(c)
	e.result.Evicts = true
}

// tryToStart heeds no reservation, since the claimant had its turn when it claimed.
func (d *decision) tryToStart(c *claim, charges []charge) {
	e := c.holder
	demands := e.Required.Demands
	if !d.cluster.CouldFit(demands, fit.Limits{}) || e.queue.exceeded(demands, nil).isSet() {
		return
	}
	use := d.settled.clone()
	c.count(use, -1)
	if e.queue.exceeded(demands, use).isSet() {
		return
	}
	limits := e.limits
	limits.Reservations = d.roomOfClaims(c)
	placement, onSeats := d.placeOnSeats(c, limits.Reservations)
	fits := onSeats
	if !onSeats {
		placement, fits = d.cluster.Place(demands, limits)
	}
	if !fits {
		return
	}
	d.start(e, placement, charges)
	if onSeats {
		d.claims = slices.DeleteFunc(d.claims, func(other *claim) bool { return other == c })
		d.settled = use
	}
	d.claimed = d.roomOfClaims(nil)
}
