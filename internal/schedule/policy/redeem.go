package policy

import (
	"cmp"
	"fmt"
	"slices"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// maxMixedTries bounds the claimants that try a mix of their own seats and other room, since each such try goes over
// all other claims.
const maxMixedTries = 16

// redeemClaims starts the claimants that fit by now, and drops the claims that no longer pay off.
func (d *decision) redeemClaims() {
	for _, c := range slices.Clone(d.claims) {
		e := c.holder
		if !e.Short || e.Storage != Stored {
			e.result.Cause = d.hold(c)
			continue
		}
		d.redeem(c)
		onlyWaits := e.result.Evicts && len(c.untouched) == 0
		d.unsettled = d.unsettled || (!onlyWaits && c.unwritableVictim() == nil)
	}
}

func (d *decision) redeem(c *claim) {
	e := c.holder
	d.keepToClaimedDomains(c)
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
	if c.stands && len(c.untouched) == 0 {
		if placement, fits := d.placeOnSeats(c); fits {
			d.start(e, placement, charges)
			c.countSeats(d.settled, -1)
			d.claims = slices.DeleteFunc(d.claims, func(other *claim) bool { return other == c })
			return
		}
	}
	use := d.settled.clone()
	c.count(use, -1)
	if e.queue.exceeded(demands, use).isSet() {
		return
	}
	var placement fit.Placement
	fits := false
	// A claimant that starts spares its untouched victims, on whose room the others' claims must then not count.
	if len(c.untouched) == 0 || len(d.claims) == 1 {
		placement, fits = d.cluster.Place(demands, e.limits)
	}
	if !fits && d.mixedTries < maxMixedTries {
		d.mixedTries++
		limits := e.limits
		limits.Reservations = d.roomOfClaims(c)
		placement, fits = d.cluster.Place(demands, limits)
		d.claimed = d.roomOfClaims(nil)
	}
	if fits {
		d.start(e, placement, charges)
	}
}

// hold keeps a claim for the next decision.
func (d *decision) hold(c *claim) Cause {
	e := c.holder
	e.result.Claim = c.Claim
	e.result.NextRank = e.Rank
	promise(d.chargesOfBatch(e, e.Required), false)
	return Cause{Reason: tracking.Evicting, Message: d.describe(c)}
}

// describe says what a claimant waits for.
func (d *decision) describe(c *claim) string {
	first := c.Victims[0]
	message := fmt.Sprintf("takes the room of %s/%s", first.Key.Namespace, first.Job)
	if more := len(c.Victims) - 1; more > 0 {
		message += fmt.Sprintf(" and %d more", more)
	}
	if e := c.unwritableVictim(); e != nil {
		return message + fmt.Sprintf(", but the Gang of %s/%s cannot be written", e.Key.Namespace, e.Job)
	}
	for _, seat := range c.Seats {
		if pod := d.overdueOn(seat.Node); pod != nil {
			return message + fmt.Sprintf(
				", but pod %s/%s on %s has not stopped in time",
				pod.Namespace,
				pod.Name,
				seat.Node,
			)
		}
	}
	return message + ", and waits for the evicted pods to stop"
}
