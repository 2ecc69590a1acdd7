package policy

import (
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// Sums is the set of the one floating seat that stands for what a group needs beyond its other seats.
const Sums = "(sums)"

// SumsChange is what a decision does to the sums of a gang that it does not place.
type SumsChange int

const (
	// SumsUnchanged leaves the gang with what it holds.
	SumsUnchanged SumsChange = iota
	// SumsGranted means that the gang is to come with its pods, and holds its sums meanwhile.
	SumsGranted
	// SumsInvited means that it is to come with its pods and holds nothing, since it would have to evict.
	// Sums cannot show that an eviction pays off.
	SumsInvited
	// SumsLost means that its pods have come and do not fit. It then waits like any other gang.
	SumsLost
)

var awaitsPods = Cause{
	Reason:  tracking.AwaitsPods,
	Message: "is admitted, and waits until the pods of its minimum exist",
}

// AddSums makes the batch need at least some sums in all.
func (b *Batch) AddSums(sums fit.Amounts) {
	if rest := sums.Beyond(fit.Total(b.Demands)); len(rest) > 0 {
		b.Add(Sums, fit.Floating(rest), []int{0})
	}
}

// admitOnSums keeps the gang's rank, so that it still goes first when its pods have come.
func (e *entry) admitOnSums(change SumsChange) Cause {
	e.result.Sums = change
	e.result.NextRank = e.Rank
	return awaitsPods
}

// keepSums keeps, for a gang that is being taken in, the part of its sums that its pods and seats do not use.
func (d *decision) keepSums(e *entry) {
	if len(e.HeldSums) == 0 {
		return
	}
	unused := e.HeldSums.Beyond(e.staying())
	// A seat on a node that is gone counts for the queue, and covers no part of the sums in the cluster's totals.
	onNodes := fit.Max(e.staying(), nil)
	for i, pod := range e.Pods {
		if e.occupants[i] == nil && !pod.Leaving {
			pod.Shape.AddTo(onNodes, -1)
		}
	}
	if lost := e.HeldSums.Beyond(onNodes).Beyond(unused); len(lost) > 0 {
		e.occupants = append(e.occupants, d.cluster.Add(fit.Floating(lost), fit.Nowhere))
	}
	d.float(e, unused)
}

func (d *decision) float(e *entry, rest fit.Amounts) {
	if len(rest) == 0 {
		return
	}
	e.floating = d.cluster.Add(fit.Floating(rest), fit.Nowhere)
	e.occupants = append(e.occupants, e.floating)
	e.charge(rest, 1)
}

func (e *entry) charge(amounts fit.Amounts, times int) {
	if e.used == nil {
		e.used = fit.Amounts{}
	}
	e.used.Add(amounts, times)
	e.queue.charge(amounts, times)
}

// spendingSums serves a gang with what floats for it as room of its own. What its new seats leave floats on.
func (d *decision) spendingSums(e *entry, serve func()) {
	floating := e.floating
	if floating == nil {
		serve()
		return
	}
	seats := len(e.result.Seats)
	e.floating = nil
	e.spendable = floating.Needs
	d.cluster.Remove(floating)
	e.charge(floating.Needs, -1)
	serve()
	e.spendable = nil
	if len(e.result.Seats) == seats {
		e.floating = floating
		d.cluster.Restore(floating)
		e.charge(floating.Needs, 1)
		return
	}
	spent := fit.Amounts{}
	for _, seat := range e.result.Seats[seats:] {
		seat.Shape.AddTo(spent, 1)
	}
	d.float(e, floating.Needs.Beyond(spent))
}

// serveWaiting gives a waiting gang its turn. One that holds sums has only this turn to use them, or a gang whose
// pods fit nowhere would keep them for ever.
func (d *decision) serveWaiting(e *entry) {
	d.release(e)
	d.aheadOfLesserAsks(e, func() {
		d.spendingSums(e, func() { e.result.Cause = d.admit(e) })
		d.settleAsk(e)
	})
	if e.HoldsSums && !e.result.Placed {
		e.result.Sums = SumsLost
	}
}

// paysFromSums reports whether a batch stays within the sums that were kept for its gang, in each resource that
// they list. The gang has had its turn for that room.
func (e *entry) paysFromSums(b Batch) bool {
	listed := false
	for name, needed := range fit.Total(b.Demands) {
		if e.HeldSums[name] == 0 && !fit.IsDevice(name) {
			continue
		}
		if needed > e.spendable[name] {
			return false
		}
		// A count of pods is no turn for what they use.
		listed = listed || name != corev1.ResourcePods
	}
	return listed
}
