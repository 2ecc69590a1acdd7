// Package policy decides which gangs get room, and where. It is one pure function over plain data.
package policy

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// Decision is the result of Decide.
type Decision struct {
	// Outcomes has one for each gang of the input, in that order.
	Outcomes []Outcome
	// Reservations are in the order in which they were made.
	Reservations []Reservation
	// Recheck is when the passing of time alone may change the decision. Zero means never.
	Recheck time.Time
}

// Outcome is what becomes of one gang.
type Outcome struct {
	// Placed is set if this decision has given the gang its minimum.
	Placed bool
	// Seats are the new ones.
	Seats []Seat
	// Domains are all that the gang is in. They are set if it has a topology and new seats.
	Domains []v1alpha1.Domain
	Sums    SumsChange
	// Cause is why some members are left without a seat.
	Cause Cause
	// NextRank is set for a reservation. The next decision serves such gangs first, in this order.
	NextRank int32
	// Claim is the one that the gang is to have from now on, or nil.
	Claim *Claim
	// Evicts is set if the gang's stored claim has been checked, so that its victims may be evicted now.
	Evicts bool
	// Ask replaces the stored one if AskChanged is set. It may be nil.
	Ask        *Ask
	AskChanged bool
	// KeepsNodes is set if the gang is placed in a queue that autoscales.
	KeepsNodes bool
}

// Seat is room on one node for one member of a set.
type Seat struct {
	Set    string
	Member int
	Pod
}

// Decide serves first the placed gangs that have lost a required seat, and then those with a claim.
// Then the queues take turns.
func Decide(in Input) Decision { return decide(func() *decision { return newDecision(in) }) }

func decide(begin func() *decision) Decision {
	d := begin()
	d.serveAll()
	if len(d.overtaken) == 0 {
		return d.result()
	}
	// A borrower must not be given room only to be evicted from it.
	again := begin()
	again.goFirst = d.overtaken
	again.serveAll()
	return again.result()
}

func (d *decision) serveAll() {
	if d.evictsAny || !d.Queues.SharesByWeightAlone() {
		d.divide(d.entries)
	} else {
		// The turns of such queues do not depend on their demand, which is costly to add up for a long line.
		d.divide(nil)
	}
	d.findVictimsOfClaims()
	d.reviewClaimsUnderWay()
	for _, e := range d.short {
		if e.Storage == InDoubt {
			d.keepRoomInDoubt(e)
		}
	}
	d.keepRoomOfAsks()
	d.reviewUntouchedClaims()
	d.claimed = d.roomOfClaims(nil)
	d.enqueueAll(Stored)
	d.redeemClaims()
	d.takeTurns()
	d.enqueueAll(Refused)
	d.takeTurns()
}

func (d *decision) enqueueAll(storage Storage) {
	for _, e := range d.short {
		if e.Storage == storage {
			d.enqueue(e)
		}
	}
}

// decision is the working state of Decide.
type decision struct {
	Input
	outcomes []Outcome
	timer    plan.Plan
	cluster  *fit.Cluster
	// memory is nil for a decision that starts from nothing.
	memory *Memory
	// total is what the nodes have for gangs.
	total fit.Amounts
	// withoutGangs has only the foreign pods that stay. It is built when first needed.
	withoutGangs *fit.Cluster
	leaving      []leaver
	leavingTotal fit.Amounts
	// nominees has an occupant for each nominated pod that takes room from the gang at hand, or else nil.
	nominees []*fit.Occupant

	root *queue
	// queues has the leaves, by the name that gangs use.
	queues map[string]*queue
	shares queues.Shares
	// entries has one for each gang.
	entries []entry
	// placed are the gangs that have room, and short those that want some, in the order of their standing.
	placed, short []*entry
	// doubted is a gang for which room is kept because its placement is in doubt.
	doubted *entry
	// askers are the gangs for which room is kept because they ask for nodes.
	askers []*entry

	reservations []*reservation
	// first is the reservation of the first gang that waits for nodes.
	first        *reservation
	lastRank     int32
	replanBudget int
	// failedSearches counts the costly ones behind the first reservation.
	failedSearches int
	// quotas is by namespace.
	quotas map[string][]*quotaState
	// These count the causes that have quoted what is free, and those that have named who is ahead.
	quoted, named int

	evictions
}

// entry is a gang within one decision.
type entry struct {
	*Gang
	// result is not embedded, since a gang's stored claim and its next one must not be confused.
	result   *Outcome
	queue    *queue
	standing Standing
	// occupants has one for each of the gang's Pods, and then for each new seat.
	occupants []*fit.Occupant
	used      fit.Amounts
	// floating is the occupant for the unused part of its sums, or nil. spendable is that part while it is served.
	floating  *fit.Occupant
	spendable fit.Amounts
	// start is when the gang was placed, by this decision or an earlier one.
	start time.Time
	// limits has the nodes that it stays off.
	limits fit.Limits
	// footing is nil unless the gang has a topology and wants seats.
	footing *fit.Footing
	// wanted is the extras that it still waits for.
	wanted extrasLeft
	// asks is set if it came into the decision with a request for nodes that is in time.
	asks bool
	// asked is nil unless room is kept for such a request. nodesCame counts the nodes that were last held for it.
	asked     *askedRoom
	nodesCame int
	// firstZone is that of the first of those nodes.
	firstZone string
}

func newDecision(in Input) *decision { return newDecisionWith(in, nil) }

func newDecisionWith(in Input, memory *Memory) *decision {
	d := &decision{
		Input:        in,
		outcomes:     make([]Outcome, len(in.Gangs)),
		nominees:     make([]*fit.Occupant, len(in.Nominated)),
		queues:       map[string]*queue{},
		replanBudget: replanBudget,
		quotas:       quotaStates(in.Quotas),
	}
	d.settled = usage{}
	d.leavingTotal = fit.Amounts{}
	d.grown = workloads{}
	d.searchBudget = searchBudget
	d.root = d.addQueues(in.Queues.Root, nil)
	if memory == nil {
		d.buildCluster()
	} else {
		d.recall(memory)
	}
	d.entries = make([]entry, len(in.Gangs))
	for i := range in.Gangs {
		g := &in.Gangs[i]
		e := &d.entries[i]
		*e = entry{Gang: g, result: &d.outcomes[i], queue: d.queue(g.Queue), start: g.PlacedAt}
		e.standing = Standing{Priority: g.Priority, QueuedAt: g.QueuedAt, Key: g.Key}
		d.takeIn(e)
	}
	slices.SortFunc(d.short, byStanding)
	return d
}

func (d *decision) buildCluster() {
	d.cluster = fit.New(d.Catalog, d.Nodes)
	d.total = d.cluster.Capacity()
	for _, pod := range d.Foreign {
		if o := d.occupy(pod, nil); o != nil && !pod.Leaving {
			pod.Shape.AddTo(d.total, -1)
		}
	}
	maps.DeleteFunc(d.total, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
}

func byStanding(a, b *entry) int { return a.standing.Compare(b.standing) }

func (d *decision) takeIn(e *entry) {
	e.recallRoom(d.memory.roomOf(e.Pods))
	for _, pod := range e.Pods[len(e.occupants):] {
		// A seat on a node that is gone still counts for its queue.
		e.occupants = append(e.occupants, d.occupy(pod.Pod, e.queue))
		e.use(pod.Shape, 1)
	}
	e.queue.charge(e.used, 1)
	if len(e.Classless) > 0 && len(e.Pods) > 0 {
		// The unused part of a group's sums is charged below, and may have the same devices.
		e.queue.charge(e.Classless.Beyond(e.HeldSums.Beyond(e.staying())), 1)
	}
	d.keepSums(e)
	if e.hadRoom() {
		d.placed = append(d.placed, e)
		promise(d.chargesOf(e, e.Idle), e.Creating)
		d.promiseUnmadeClaims(e)
	}
	d.lastRank = max(d.lastRank, e.Rank)
	if e.Short {
		e.keepToNodeGroups()
		e.findFooting()
		d.short = append(d.short, e)
	}
	if e.Claim != nil {
		d.claims = append(d.claims, &claim{Claim: e.Claim, holder: e})
	}
}

// hadRoom reports whether the gang came into this decision with room.
func (e *entry) hadRoom() bool { return e.placed() || len(e.Pods) > 0 || len(e.HeldSums) > 0 }

func (e *entry) use(shape *fit.Shape, pods int) {
	if e.used == nil {
		e.used = fit.Amounts{}
	}
	shape.AddTo(e.used, pods)
}

// keepRoomInDoubt takes, on every node that the unseen placement could name, as much as it could have put there.
func (d *decision) keepRoomInDoubt(e *entry) {
	all := e.unseated()
	total := fit.Total(all.Demands)
	e.queue.charge(total, 1)
	for q := e.queue; q != nil; q = q.parent {
		if q.inDoubt == nil {
			q.inDoubt = fit.Amounts{}
		}
		q.inDoubt.Add(total, 1)
	}
	d.cluster.Withhold(all.Demands)
	d.doubted = e
}

func (d *decision) result() Decision {
	d.noteDomains()
	result := Decision{Outcomes: d.outcomes, Recheck: d.timer.Recheck}
	if len(d.reservations) == 0 {
		return result
	}
	for _, r := range d.reservations {
		result.Reservations = append(result.Reservations, r.Reservation)
	}
	// Reservations rely on estimates, and must be made again when one is overdue.
	for _, e := range d.placed {
		if end := e.end(d.Now); !end.IsZero() {
			d.timer.RecheckBy(end.Add(overrunPatience))
		}
	}
	result.Recheck = d.timer.Recheck
	return result
}
