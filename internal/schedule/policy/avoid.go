package policy

import (
	"slices"
	"time"

	"muster.dev/muster/internal/schedule/fit"
)

// Avoided is a node that has refused a pod of a gang.
type Avoided struct {
	Node  string
	Until time.Time
	// Broken is set if it would refuse the next pod too. The gang then rather waits for a node that is busy.
	Broken bool
}

// prepareFor sets the cluster and the gang's limits up for placing a batch.
func (d *decision) prepareFor(e *entry, b Batch) {
	d.countNomineesAgainst(b)
	e.limits = fit.Limits{Reservations: d.claimed, Avoid: slices.Clip(d.unpreferredBy(e.queue)), Kept: e.spendable}
	var broken []string
	for _, avoided := range e.Avoid {
		if !avoided.Until.After(d.Now) {
			continue
		}
		e.limits.Avoid = append(e.limits.Avoid, avoided.Node)
		if avoided.Broken {
			broken = append(broken, avoided.Node)
			d.timer.RecheckBy(avoided.Until)
		}
	}
	if len(broken) > 0 && d.couldEverFit(b, broken) {
		e.limits.Exclude = broken
	}
}

// unpreferredBy returns the nodes outside a queue's preferred groups.
func (d *decision) unpreferredBy(q *queue) []string {
	if q.unpreferred != nil || q.PreferredGroups.Empty() {
		return q.unpreferred
	}
	q.unpreferred = []string{}
	for _, node := range d.Nodes {
		if !q.PreferredGroups.Allow(node) {
			q.unpreferred = append(q.unpreferred, node.Name)
		}
	}
	return q.unpreferred
}

// keepToNodeGroups confines what a gang wants to its queue's required groups. It leaves the input as it is.
func (e *entry) keepToNodeGroups() {
	groups := e.queue.RequiredGroups
	if groups.Empty() {
		return
	}
	request := *e.Request
	request.Required = request.Required.within(groups)
	request.Extras = slices.Clone(request.Extras)
	for i, extras := range request.Extras {
		request.Extras[i].Shape = extras.Shape.Within(groups)
		request.Extras[i].With = extras.With.within(groups)
	}
	e.Gang = new(*e.Gang)
	e.Request = &request
}

func (b Batch) within(groups fit.NodeGroups) Batch {
	b.Demands = slices.Clone(b.Demands)
	for i, demand := range b.Demands {
		b.Demands[i].Shape = demand.Within(groups)
	}
	return b
}
