package policy

import (
	"cmp"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// admit gives a waiting gang its minimum, or returns why it cannot have that yet.
func (d *decision) admit(e *entry) Cause {
	d.prepareFor(e, e.Required)
	if cause := d.obstacleTo(e); cause.isSet() {
		return cause
	}
	if head := e.queue.head; head != nil {
		return d.behind(e, head)
	}
	charges := d.chargesOfBatch(e, e.Required)
	if cause := d.takeTurnAtQuotas(e, charges); cause.isSet() {
		return cause
	}
	placement, fits := d.placeInTurn(e)
	if !fits {
		placement, fits = d.placeByRight(e)
	}
	if !fits {
		d.blockFIFO(e)
		return d.claimOrWait(e)
	}
	return d.start(e, placement, charges)
}

func (d *decision) placeInTurn(e *entry) (fit.Placement, bool) {
	if d.excessOf(e, e.Required).isSet() || d.delayedAtLimit(e, e.Required) != nil {
		return nil, false
	}
	return d.placeBesideReservations(e, e.Required)
}

// start records the placement of a minimum, which the cluster already has.
func (d *decision) start(e *entry, placement fit.Placement, charges []charge) Cause {
	if cause := awaitCreation(e, charges); cause.isSet() {
		// The gang can start in a moment, so its room stays taken for the rest of this decision.
		e.result.NextRank = e.Rank
		d.unsettled = true
		return cause
	}
	e.start = d.Now
	if !e.hadRoom() {
		d.placed = append(d.placed, e)
	}
	d.seat(e, e.Required, placement)
	if e.OnlySums {
		return e.admitOnSums(SumsGranted)
	}
	e.result.Placed = true
	e.result.KeepsNodes = e.queue.Autoscales
	return Cause{}
}

// blockFIFO makes a gang the head of a queue that none may pass, unless it could never start.
func (d *decision) blockFIFO(e *entry) {
	if e.queue.FIFO && e.Storage == Stored && d.couldEverStart(e, e.limits.Exclude) {
		e.queue.head = e
	}
}

// obstacleTo returns what no other gang's end would change.
func (d *decision) obstacleTo(e *entry) Cause {
	if cause := Cause(e.queue.Obstacle); cause.isSet() {
		return cause
	}
	if e.Obstacle.isSet() && e.Obstacle.Reason != tracking.Quota {
		return e.Obstacle
	}
	if cause := e.queue.everExceeded(e.Required.Demands, d.total); cause.isSet() {
		return cause
	}
	return d.obstacleToPods(e.Required)
}

// obstacleToPods returns what keeps a batch from every node, however much room there is.
func (d *decision) obstacleToPods(b Batch) Cause {
	for _, demand := range b.Demands {
		if obstacle := fit.ClaimObstacle(d.Catalog, demand.Pod); obstacle != "" {
			return Cause{Reason: tracking.Volume, Message: obstacle}
		}
	}
	if obstacle := d.cluster.DeviceObstacle(b.Demands); obstacle != "" {
		return Cause{Reason: tracking.Device, Message: obstacle}
	}
	if obstacle := d.cluster.TopologyObstacle(b.Demands); obstacle != "" {
		return Cause{Reason: tracking.Topology, Message: obstacle}
	}
	return Cause{}
}

// wait reserves room for a gang that is the first to lack it.
func (d *decision) wait(e *entry) Cause {
	if r := d.delayedAtLimit(e, e.Required); r != nil {
		return d.behind(e, r.holder)
	}
	over := d.excessOf(e, e.Required)
	if !over.isSet() {
		return d.waitForNodes(e)
	}
	if r := e.queue.firstInLineFor(over.queue); r != nil {
		return d.behind(e, r.holder)
	}
	if !d.couldEverStart(e, e.limits.Exclude) {
		return d.noRoom(e, e.Required, neverFits)
	}
	d.reserveAtLimit(e, over.queue)
	return over.cause()
}

func (d *decision) waitForNodes(e *entry) Cause {
	if d.first != nil {
		d.noteBacklog(e)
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
	d.prepareFor(e, e.Required)
	e.result.Cause = cmp.Or(e.unreadableRules(), d.excessOf(e, e.Required).cause(), d.obstacleToPods(e.Required))
	if e.result.Cause.isSet() {
		return
	}
	if placement, fits := d.cluster.Place(e.Required.Demands, e.limits); fits {
		d.seat(e, e.Required, placement)
		return
	}
	e.result.Cause = d.noRoom(e, e.Required, "waits for room")
	if d.first == nil && d.couldEverFit(e.Required, e.limits.Exclude) {
		d.reserveNodes(e, nil)
	}
}

// seat records a placement that the cluster already has.
func (d *decision) seat(e *entry, b Batch, placement fit.Placement) {
	promise(d.chargesOfBatch(e, b), !e.placed())
	seats := seatsOf(b, placement)
	e.result.Seats = append(e.result.Seats, seats...)
	addToFooting(e.footing, seats)
	for i, demand := range b.Demands {
		e.occupants = append(e.occupants, placement[i]...)
		e.use(demand.Shape, demand.Count)
		if demand.Floats() {
			e.floating = placement[i][0]
		}
	}
	total := fit.Total(b.Demands)
	e.queue.charge(total, 1)
	for _, r := range d.reservations {
		if !r.constrains(e, d.Now) {
			r.use.add(e.queue, total, -1)
		}
	}
	d.noteGrowth(e, total)
}

func seatsOf(b Batch, placement fit.Placement) (seats []Seat) {
	for i, demand := range b.Demands {
		for j, o := range placement[i] {
			pod := Pod{Shape: demand.Shape, Node: o.NodeName()}
			seats = append(seats, Seat{Set: demand.Name, Member: demand.Members[j], Pod: pod})
		}
	}
	return seats
}

// couldEverFit reports whether a batch would fit if all gangs ended.
func (d *decision) couldEverFit(b Batch, exclude []string) bool {
	if d.memory != nil && len(b.Demands) > 0 && len(exclude) == 0 {
		return d.memory.couldEverFit(b)
	}
	return fitsIn(d.clusterWithoutGangs(), b, exclude)
}

func (d *decision) clusterWithoutGangs() *fit.Cluster {
	if d.withoutGangs == nil {
		d.withoutGangs = fit.New(d.Catalog, d.Nodes)
		for _, pod := range d.Foreign {
			if !pod.Leaving {
				d.withoutGangs.Add(pod.Shape, pod.Node)
			}
		}
	}
	return d.withoutGangs
}

func fitsIn(cluster *fit.Cluster, b Batch, exclude []string) bool {
	defer cluster.Rollback(cluster.Checkpoint())
	_, fits := cluster.Place(b.Demands, fit.Limits{Exclude: exclude})
	return fits
}
