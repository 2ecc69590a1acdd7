package policy

import (
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// admit gives a waiting gang its minimum, or returns why it cannot have that yet.
func (d *decision) admit(e *entry) Cause {
	d.prepareFor(e, e.Required)
	if cause := d.obstacleTo(e); cause.isSet() {
		return cause
	}
	charges := d.chargesOfBatch(e, e.Required)
	if cause := d.takeTurnAtQuotas(e, charges); cause.isSet() {
		return cause
	}
	if cause := d.takeTurnAtLimit(e); cause.isSet() {
		return cause
	}
	placement, fits := d.placeBesideReservations(e, e.Required)
	if !fits {
		return d.waitForNodes(e)
	}
	if cause := awaitCreation(e, charges); cause.isSet() {
		// The gang can start in a moment, so its room stays taken for the rest of this decision.
		e.NextRank = e.Rank
		return cause
	}
	e.Placed = true
	e.start = d.Now
	d.placed = append(d.placed, e)
	d.seat(e, e.Required, placement)
	return Cause{}
}

// obstacleTo returns what no other gang's end would change.
func (d *decision) obstacleTo(e *entry) Cause {
	if e.queue.Obstacle.isSet() {
		return e.queue.Obstacle
	}
	if e.Obstacle.isSet() && e.Obstacle.Reason != tracking.Quota {
		return e.Obstacle
	}
	if cause := e.queue.overLimit(e.Required.Demands, nil); cause.isSet() {
		return cause
	}
	return d.claimObstacle(e.Required)
}

func (d *decision) claimObstacle(b Batch) Cause {
	for _, demand := range b.Demands {
		if obstacle := fit.ClaimObstacle(d.Catalog, demand.Pod); obstacle != "" {
			return Cause{Reason: tracking.Volume, Message: obstacle}
		}
	}
	return Cause{}
}

func (d *decision) takeTurnAtLimit(e *entry) Cause {
	q := e.queue
	if q.reservation != nil {
		if q.exceeded(e.Required.Demands, q.used) != "" || d.delaysAtLimit(e, e.Required) {
			return d.behind(e, q.reservation.holder)
		}
		return Cause{}
	}
	cause := q.overLimit(e.Required.Demands, q.used)
	if !cause.isSet() {
		return Cause{}
	}
	if !d.couldEverFit(e.Required, e.limits.Exclude) {
		return d.noRoom(e, e.Required, neverFits)
	}
	d.reserveAtLimit(e)
	return cause
}

func (d *decision) waitForNodes(e *entry) Cause {
	if d.first != nil {
		return d.behind(e, d.first.holder)
	}
	if !d.couldEverFit(e.Required, e.limits.Exclude) {
		return d.noRoom(e, e.Required, neverFits)
	}
	ahead := d.onlyHeldBackBy(e)
	d.reserveNodes(e, ahead)
	if ahead != nil {
		return d.behind(e, ahead.holder)
	}
	// The first in line always says what it lacks.
	return Cause{Reason: d.reasonToWait(e, e.Required), Message: d.shortage(e, e.Required)}
}

// onlyHeldBackBy returns a reservation without which the gang would fit now, or nil.
func (d *decision) onlyHeldBackBy(e *entry) *reservation {
	applying := d.reservationsAgainst(e)
	if len(applying) == 0 || !fitsIn(d.cluster, e.Required, e.limits.Exclude) {
		return nil
	}
	return applying[0]
}

// reseat serves a placed gang that has lost a seat which it cannot do without.
func (d *decision) reseat(e *entry) {
	if len(e.Required.Demands) == 0 {
		return
	}
	d.prepareFor(e, e.Required)
	e.Cause = e.queue.overLimit(e.Required.Demands, e.queue.used)
	if !e.Cause.isSet() {
		e.Cause = d.claimObstacle(e.Required)
	}
	if e.Cause.isSet() {
		return
	}
	if placement, fits := d.cluster.Place(e.Required.Demands, e.limits); fits {
		d.seat(e, e.Required, placement)
		return
	}
	e.Cause = d.noRoom(e, e.Required, "waits for room")
	if d.first == nil && d.couldEverFit(e.Required, e.limits.Exclude) {
		d.reserveNodes(e, nil)
	}
}

// seat records a placement that the cluster already has.
func (d *decision) seat(e *entry, b Batch, placement fit.Placement) {
	promise(d.chargesOfBatch(e, b), !e.placed())
	for i, demand := range b.Demands {
		for j, o := range placement[i] {
			pod := Pod{Shape: demand.Shape, Node: o.NodeName()}
			e.Seats = append(e.Seats, Seat{Set: demand.Name, Member: b.Members[i][j], Pod: pod})
		}
		e.occupants = append(e.occupants, placement[i]...)
		e.charge(demand.Shape, demand.Count)
		if r := e.queue.reservation; r != nil && r.constrains(e, d.Now) {
			demand.AddTo(r.queueUse, demand.Count)
		}
	}
}

// couldEverFit reports whether a batch would fit if all gangs ended.
func (d *decision) couldEverFit(b Batch, exclude []string) bool {
	if d.withoutGangs == nil {
		d.withoutGangs = fit.New(d.Catalog, d.Nodes)
		for _, pod := range d.Foreign {
			if pod.Shape.Pod.DeletionTimestamp == nil {
				d.withoutGangs.Add(pod.Shape, pod.Node)
			}
		}
	}
	return fitsIn(d.withoutGangs, b, exclude)
}

func fitsIn(cluster *fit.Cluster, b Batch, exclude []string) bool {
	defer cluster.Rollback(cluster.Checkpoint())
	_, fits := cluster.Place(b.Demands, fit.Limits{Exclude: exclude})
	return fits
}
