package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"

	"muster.dev/muster/internal/schedule/fit"
)

// These bound the work of a decision, and the pods that an autoscaler has to consider. The first request may be larger.
const (
	maxAskers       = 64
	maxPlaceholders = 10_000
)

// askedRoom is what a request for nodes keeps from other gangs: its part of the queues' capabilities and of the quotas,
// and the nodes that have come.
type askedRoom struct {
	batch   Batch
	total   fit.Amounts
	charges []charge
	held    []*fit.Occupant
}

// keepRoomOfAsks gives the oldest request the first of the new nodes.
func (d *decision) keepRoomOfAsks() {
	if d.memory != nil {
		return
	}
	var askers []*entry
	for _, e := range d.short {
		switch {
		case e.Ask == nil:
			continue
		case e.Claim != nil:
			e.setAsk(nil)
		case e.Ask.stands() && e.Ask.Until.After(d.Now) && e.mayAsk():
			askers = append(askers, e)
		}
	}
	slices.SortStableFunc(askers, func(a, b *entry) int { return a.Ask.Since.Compare(b.Ask.Since) })
	for _, e := range askers {
		e.asks = true
		d.timer.RecheckBy(e.Ask.Until)
		d.keepFor(e, e.Ask, e.storedBatch())
	}
}

// storedBatch is the members of the stored request that still have no seat.
func (e *entry) storedBatch() (b Batch) {
	if !e.placed() {
		return e.Required
	}
	for _, demand := range e.unseated().Demands {
		notAsked := func(member int) bool { return !e.Ask.Members[demand.Name].Has(member) }
		b.Add(demand.Name, demand.Shape, slices.DeleteFunc(slices.Clone(demand.Members), notAsked))
	}
	return b.standingOn(e.footing)
}

func (d *decision) keepFor(e *entry, a *Ask, b Batch) {
	e.asked = &askedRoom{batch: b, total: fit.Total(b.Demands), charges: d.chargesOfPlaceholders(e, b)}
	arrivals := fit.Arrivals{Since: a.Since, Zone: a.Zone, Except: d.claimedNodes()}
	// The sums of a claim may need the room on any node.
	if !arrivals.Except[fit.Nowhere] {
		e.asked.held = d.cluster.HoldNewNodes(b.Demands, arrivals)
	}
	nodes := map[string]bool{}
	for _, o := range e.asked.held {
		nodes[o.NodeName()] = true
	}
	e.nodesCame = len(nodes)
	if e.nodesCame > 0 {
		e.firstZone = d.cluster.ZoneOf(e.asked.held[0].NodeName())
	}
	e.chargeAsk(1)
	d.askers = append(d.askers, e)
}

// claimedNodes are kept for no request, which would otherwise take the room that the victims leave.
func (d *decision) claimedNodes() map[string]bool {
	nodes := map[string]bool{}
	for _, c := range d.claims {
		for _, seat := range c.Seats {
			nodes[seat.Node] = true
		}
	}
	return nodes
}

// release gives a gang the room of its request for its own use. It does nothing if there is none.
func (d *decision) release(e *entry) {
	if e.asked == nil {
		return
	}
	for _, o := range e.asked.held {
		d.cluster.Remove(o)
	}
	e.chargeAsk(-1)
	e.asked = nil
	d.askers = slices.DeleteFunc(d.askers, func(other *entry) bool { return other == e })
}

func (e *entry) chargeAsk(sign int) {
	for q := e.queue; q != nil; q = q.parent {
		if q.asked == nil {
			q.asked = fit.Amounts{}
		}
		q.asked.Add(e.asked.total, sign)
	}
	for _, c := range e.asked.charges {
		c.quota.asked = quotas.Add(c.quota.asked, times(c.usage, sign))
	}
}

// aheadOfLesserAsks serves a waiting gang as if those that it outranks had taken no part of any limit.
// They then find the limit used when their own turn comes.
func (d *decision) aheadOfLesserAsks(e *entry, serve func()) {
	var lesser []*entry
	for _, other := range d.askers {
		onlyGrows := other.placed() && len(other.Required.Demands) == 0
		if other.queue == e.queue && (other.Priority < e.Priority || onlyGrows) {
			lesser = append(lesser, other)
			other.chargeAsk(-1)
		}
	}
	serve()
	for _, other := range lesser {
		other.chargeAsk(1)
	}
}

// standInLine is for a gang that asks. Its request keeps its part of the limits, so its reservation must not as well.
func (d *decision) standInLine(e *entry) {
	if e.queue.FIFO && !e.placed() {
		e.queue.head = cmp.Or(e.queue.head, e)
	}
	for _, r := range d.reservations {
		if r.holder == e {
			r.use.add(e.queue, e.asked.total, -1)
		}
	}
}

func (d *decision) hasRoomToAsk(b Batch) bool {
	pods := b.pods()
	for _, e := range d.askers {
		pods += e.asked.batch.pods()
	}
	return len(d.askers) == 0 || (len(d.askers) < maxAskers && pods <= maxPlaceholders)
}

// chargesOfPlaceholders goes by the pods themselves. Those of a PodGroup exist, and its placeholders come on top.
func (d *decision) chargesOfPlaceholders(e *entry, b Batch) (charges []charge) {
	if e.OnlySums {
		return d.chargesOfBatch(e, b)
	}
	for _, quota := range d.quotas[e.Key.Namespace] {
		total := corev1.ResourceList{}
		for _, demand := range b.Demands {
			if !demand.Floats() {
				total = quotas.Add(total, times(quota.usageOf(demand.Pod), demand.Count))
			}
		}
		if len(total) > 0 {
			charges = append(charges, charge{quota: quota, usage: total})
		}
	}
	return charges
}

// nodesAgainst is a reservation as it applies to a gang. None keeps a gang off the nodes that it has asked for.
func (r *reservation) nodesAgainst(e *entry) []*fit.Reservation {
	all := []*fit.Reservation{r.nodes}
	if r.backlog != nil {
		all = append(all, r.backlog)
	}
	if e.asks {
		for i := range all {
			all[i] = all[i].SparingNewNodes(e.Ask.Since)
		}
	}
	return all
}

// WithoutPlaceholders returns a quota whose use is that of a namespace's other live pods. Its status cannot tell that,
// since it may be ahead of the placeholders or behind them.
func WithoutPlaceholders(quota *corev1.ResourceQuota, pods, placeholders []*corev1.Pod) *corev1.ResourceQuota {
	recounted := Recount(quota, pods)
	// Only the status knows of the pods that have ended.
	objects := quota.Status.Used[objectCount].DeepCopy()
	objects.Sub(Recount(quota, placeholders).Status.Used[objectCount])
	if objects.Cmp(recounted.Status.Used[objectCount]) > 0 {
		recounted.Status.Used[objectCount] = objects
	}
	return recounted
}
