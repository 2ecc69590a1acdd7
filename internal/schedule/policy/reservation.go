package policy

import (
	"slices"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// A reservation is moved to other nodes if that lets a gang pass it. Each try costs as much as it has
// seats, and at least the minimum, out of one budget for the whole decision.
const (
	replanBudget      = 2048
	minimumReplanCost = 128
)

// maxFailedSearches bounds how many gangs that turn out not to fit are tried node by node behind the first reservation.
const maxFailedSearches = 32

// Reservation is the claim of a waiting gang. Those behind it may pass only where they cannot delay it.
type Reservation struct {
	Holder plan.Key
	// Start is when the holder is expected to fit, or zero if that is unknown.
	Start time.Time
	// Seats is where it would then be. It is empty if that is unknown too.
	Seats []Pod
	// BarsNodes is set if all nodes that could hold one of its pods are kept, for want of Seats or for a backlog.
	BarsNodes bool
	// Awaited are the gangs whose ends it counts on.
	Awaited []plan.Key
}

type reservation struct {
	Reservation
	holder *entry
	// The awaited gangs may take more room, since they may need more pods to end.
	awaited map[*entry]bool
	// use is that of the queues once the holder has started.
	use usage
	// limit is the queue for whose limit the holder waits, or nil if it waits for nodes.
	limit *queue
	// nodes is nil if only the queue's limit is reserved.
	nodes *fit.Reservation
	// backlog is nil unless the room beside the Seats is kept too.
	backlog *fit.Reservation
}

// overrunPatience is how long after its estimate a gang still counts as about to end. No estimate covers the time that
// pods take to start and to stop, and a reservation must not give up its idle room just before the rest comes free.
const overrunPatience = time.Minute

// end is when a gang is expected to have ended, which may have just passed. It is zero if that is unknown or overdue.
func (e *entry) end(now time.Time) time.Time {
	start := e.start
	if start.IsZero() {
		start = now
	}
	if end := start.Add(e.Duration); e.Duration > 0 && end.Add(overrunPatience).After(now) {
		return end
	}
	return time.Time{}
}

func (e *entry) endsBy(t, now time.Time) bool {
	end := e.end(now)
	return !end.IsZero() && !end.After(t)
}

// constrains is false for a gang that will be gone when the holder starts.
func (r *reservation) constrains(e *entry, now time.Time) bool {
	return e != r.holder && !r.awaited[e] && !e.endsBy(r.Start, now)
}

func (d *decision) reservationsAgainst(e *entry) (applying []*reservation) {
	for _, r := range d.reservations {
		if r.nodes != nil && r.constrains(e, d.Now) {
			applying = append(applying, r)
		}
	}
	return applying
}

// delayedAtLimit returns a reservation that needs a part of a limit which a batch would take, or nil.
func (d *decision) delayedAtLimit(e *entry, b Batch) *reservation {
	if e.asks {
		// The gangs that wait for the limit may be waiting for this one to end.
		return nil
	}
	for q := e.queue; q != nil; q = q.parent {
		for _, r := range q.reservations {
			if r.constrains(e, d.Now) && q.exceededBy(e.queue, b.Demands, r.use).isSet() {
				return r
			}
		}
	}
	return nil
}

// firstInLineFor returns a reservation that a gang of a leaf is behind if it waits for a limit, or nil.
func (q *queue) firstInLineFor(limit *queue) *reservation {
	if len(q.reservations) > 0 {
		return q.reservations[0]
	}
	for _, r := range limit.reservations {
		if r.limit == nil || r.limit == limit {
			return r
		}
	}
	return nil
}

func (d *decision) placeBesideReservations(e *entry, b Batch) (fit.Placement, bool) {
	costly := d.first != nil && fit.NeedsSearch(b.Demands)
	if costly && d.failedSearches >= maxFailedSearches {
		return nil, false
	}
	applying := d.reservationsAgainst(e)
	limits := e.limits
	limits.Reservations = slices.Clip(limits.Reservations)
	for _, r := range applying {
		limits.Reservations = append(limits.Reservations, r.nodesAgainst(e)...)
	}
	if placement, fits := d.cluster.Place(b.Demands, limits); fits {
		return placement, true
	}
	if costly && d.cluster.CouldFit(b.Demands, limits) {
		d.failedSearches++
	}
	if len(applying) != 1 || len(applying[0].Seats) == 0 || applying[0].BarsNodes {
		return nil, false
	}
	return d.placeAndReplan(b, e.limits, applying[0])
}

// placeAndReplan lets a batch onto reserved nodes if the holder would fit on others just as soon.
func (d *decision) placeAndReplan(b Batch, limits fit.Limits, r *reservation) (fit.Placement, bool) {
	cost := max(minimumReplanCost, len(r.Seats))
	if cost > d.replanBudget || !d.cluster.CouldFit(b.Demands, limits) {
		return nil, false
	}
	d.replanBudget -= cost
	before := d.cluster.Checkpoint()
	placement, fits := d.cluster.Place(b.Demands, limits)
	if !fits {
		return nil, false
	}
	ended := slices.DeleteFunc(slices.Clone(d.placed), func(e *entry) bool {
		return e == r.holder || r.constrains(e, d.Now)
	})
	if d.planSeats(r, ended) {
		return placement, true
	}
	d.cluster.Rollback(before)
	return nil, false
}

// planSeats reserves where the holder would be once some gangs have ended. It changes nothing if it would not fit.
func (d *decision) planSeats(r *reservation, ended []*entry) bool {
	f := d.foresee(ended)
	defer f.close()
	f.moveTo(len(ended))
	demands := r.holder.Required.Demands
	// Room that is idle now is of more use to the gangs that may pass.
	limits := r.holder.limits
	limits.Reservations = nil
	limits.Prefer = nodesOf(ended)
	placement, fits := d.cluster.Place(demands, limits)
	if !fits {
		return false
	}
	r.nodes = d.cluster.Reserve(demands, placement)
	r.Seats = nil
	for _, o := range slices.Concat(placement...) {
		r.Seats = append(r.Seats, Pod{Shape: o.Shape, Node: o.NodeName()})
	}
	return true
}

// reserveNodes is for the first gang that waits for nodes. It cannot start before a reservation that holds it back.
func (d *decision) reserveNodes(e *entry, heldBackBy *reservation) {
	if e.Storage != Stored || d.failedSearches >= maxFailedSearches {
		return
	}
	r := &reservation{Reservation: Reservation{Holder: e.Key}, holder: e}
	if d.memory != nil && !d.evictsAny && d.noneCouldPass(e) {
		r.nodes = d.cluster.Bar(e.Required.Demands)
		r.BarsNodes = true
		d.keep(r, nil)
		d.first = r
		return
	}
	order := d.inOrderOfEnding(e)
	needed, fits := d.fewestToEnd(order, 0, e)
	if !fits {
		d.failedSearches++
		return
	}
	r.Start = d.timeAfter(order[:needed])
	if heldBackBy != nil {
		r.Start = heldBackBy.Start
	}
	ended := d.allEndedBy(r.Start, order, needed)
	if r.Start.IsZero() || !d.planSeats(r, ended) {
		r.nodes = d.barFor(e)
		r.BarsNodes = true
	}
	d.keep(r, ended)
	d.first = r
}

// noteBacklog is for a gang that lacks room behind the first reservation. Once it has waited for longer than the
// reserved start is away, those behind it get no room beside the reserved seats. Otherwise a stream of small, long
// gangs takes whatever each holder leaves, and large gangs wait longer than if nobody could pass.
func (d *decision) noteBacklog(e *entry) {
	r := d.first
	hasWaitedLong := d.Now.Sub(e.QueuedAt) > r.Start.Sub(d.Now)
	if r.BarsNodes || !hasWaitedLong || e.Storage != Stored || d.failedSearches >= maxFailedSearches {
		return
	}
	if !d.suitsAnySeat(e.Required, r.Seats) {
		return
	}
	if d.couldEverFit(e.Required, e.limits.Exclude) {
		r.backlog = d.barAround(r)
		r.BarsNodes = true
	} else if fit.NeedsSearch(e.Required.Demands) {
		d.failedSearches++
	}
}

// suitsAnySeat is false for a batch that can run only on other nodes, and so gains nothing from room on these.
func (d *decision) suitsAnySeat(b Batch, seats []Pod) bool {
	for _, demand := range b.Demands {
		suits := func(seat Pod) bool { return d.cluster.Suits(demand.Shape, seat.Node) }
		if demand.Floats() || slices.ContainsFunc(seats, suits) {
			return true
		}
	}
	return false
}

// reserveAtLimit is for the first gang that waits for its queue's limit. Unless a gang ahead of it waits for
// nodes, it reserves those too: otherwise the limit could come free with the nodes taken.
func (d *decision) reserveAtLimit(e *entry, limit *queue) {
	if e.Storage != Stored {
		return
	}
	order := d.inOrderOfEnding(e)
	r := &reservation{Reservation: Reservation{Holder: e.Key}, holder: e, limit: limit}
	forLimit := fewestForLimit(order, e)
	needed := forLimit
	if d.first == nil && !d.timeAfter(order[:forLimit]).IsZero() {
		needed, _ = d.fewestToEnd(order, forLimit, e)
	}
	r.Start = d.timeAfter(order[:needed])
	ended := d.allEndedBy(r.Start, order, needed)
	if r.Start.IsZero() {
		// A queue at its limit must not idle the cluster for an unknown time. So it counts on its own gangs alone.
		ended = slices.DeleteFunc(
			slices.Clone(order[:forLimit]),
			func(other *entry) bool { return !other.queue.isUnder(limit) },
		)
	}
	if d.first == nil {
		d.planSeats(r, ended)
	}
	d.keep(r, ended)
}

func (d *decision) keep(r *reservation, ended []*entry) {
	q := r.holder.queue
	r.awaited = make(map[*entry]bool, len(ended))
	r.use = usage{}
	r.use.add(q, fit.Total(r.holder.Required.Demands), 1)
	for _, e := range ended {
		r.awaited[e] = true
		r.Awaited = append(r.Awaited, e.Key)
		if !r.Start.IsZero() {
			r.use.add(e.queue, e.used, -1)
		} else if r.limit != nil {
			// Nobody knows which gangs end first, but the queues above the limit must not idle for that.
			r.use.add(r.limit.parent, e.used, -1)
		}
	}
	if len(q.reservations) == 0 {
		for level := q; level != nil; level = level.parent {
			if level == q || len(level.limited) > 0 {
				level.reservations = append(level.reservations, r)
			}
		}
	}
	if d.first == nil && !r.holder.placed() {
		d.rank(r.holder)
	}
	d.reservations = append(d.reservations, r)
}

// rank keeps a reservation behind those that were made before it.
func (d *decision) rank(e *entry) {
	e.result.NextRank = e.Rank
	if e.Rank == 0 {
		d.lastRank++
		e.result.NextRank = d.lastRank
	}
}
