package policy

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// queue is a node of the tree, or the name of a missing queue, within one decision. Only leaves have gangs.
type queue struct {
	*queues.Queue
	share   *queues.Share
	parent  *queue
	members []*queue
	// used includes the queues below.
	used fit.Amounts
	// inDoubt is the part of that which is only kept for placements in doubt. No gang is evicted for it.
	inDoubt fit.Amounts
	// grew is set once this decision has given seats in or below the queue.
	grew bool
	// asked is what the gangs in and below it will use once their nodes have come. Only a capability counts it.
	asked fit.Amounts
	// limited are the resources in its capability, and those that are guaranteed to some of its members.
	limited []corev1.ResourceName
	// guaranteed are the members that keep a guarantee.
	guaranteed []*queue
	// reservations has the first of each leaf below, if the queue is that leaf or has a limit.
	reservations []*reservation

	// line has the members whose gangs have yet to have their turn.
	line turns
	turn turn

	// waiting gangs go first, and then the placed ones that want more pods. Both are in the order of their standing.
	waiting, growing []*entry
	// ranks are those of the waiting gangs that had a reservation.
	ranks []int32
	// goFirst counts the waiting gangs that borrowers must not overtake.
	goFirst int
	// head is the gang that blocks a FIFO queue.
	head *entry
	// inLine is the cause of all gangs that only wait for their turn.
	inLine Cause
	// unpreferred is worked out when first needed.
	unpreferred []string
	// searched is set once a gang of the queue has looked for victims.
	searched bool
	// hopeless are those that have found none.
	hopeless []*entry
}

// addQueues adds a subtree below a parent, which is nil for the root.
func (d *decision) addQueues(rules *queues.Queue, parent *queue) *queue {
	q := &queue{Queue: rules, parent: parent, used: fit.Amounts{}}
	if parent != nil {
		parent.members = append(parent.members, q)
	}
	for _, member := range rules.Members() {
		d.addQueues(member, q)
	}
	if len(q.members) == 0 {
		q.inLine = Cause{Reason: tracking.Queued, Message: "waits for its turn in the queue " + q.Name}
		d.queues[q.Name] = q
		d.evictsAny = d.evictsAny || q.AllowsReclaim || q.AllowsPreempt
	}
	return q
}

// queue puts one that is missing or detached below the root, where it admits nothing and its gangs still count.
func (d *decision) queue(name string) *queue {
	if q := d.queues[name]; q != nil {
		return q
	}
	missing := &queues.Queue{Name: name}
	missing.Obstacle.Reason = tracking.NoQueue
	missing.Obstacle.Message = "needs the queue " + name + ", which does not exist"
	return d.addQueues(cmp.Or(d.Queues.Find(name), missing), d.root)
}

// priority is that of the nearest queue, from this one up, that has any.
func (q *queue) priority() int32 {
	for q.Priority == 0 && q.parent != nil {
		q = q.parent
	}
	return q.Priority
}

func (q *queue) isUnder(other *queue) bool {
	for q != nil && q != other {
		q = q.parent
	}
	return q != nil
}

func (q *queue) charge(amounts fit.Amounts, times int) {
	for ; q != nil; q = q.parent {
		q.used.Add(amounts, times)
	}
}

// usage is what the queues would use at some other time, as the difference from the present. So nil is the present.
type usage map[*queue]fit.Amounts

func (u usage) of(q *queue, name corev1.ResourceName) int64 { return q.used[name] + u[q][name] }

func (u usage) allOf(q *queue) fit.Amounts {
	if u[q] == nil {
		return q.used
	}
	all := maps.Clone(q.used)
	all.Add(u[q], 1)
	return all
}

// add counts for a queue and all above it.
func (u usage) add(q *queue, amounts fit.Amounts, times int) {
	for ; q != nil; q = q.parent {
		if u[q] == nil {
			u[q] = fit.Amounts{}
		}
		u[q].Add(amounts, times)
	}
}

func (u usage) clone() usage {
	cloned := make(usage, len(u))
	for q, amounts := range u {
		cloned[q] = maps.Clone(amounts)
	}
	return cloned
}

// divide works out the entitlements. They follow from what gangs want, so no placement or eviction moves them.
func (d *decision) divide(wanting []entry) {
	loads := make(map[string]queues.Load, len(d.queues))
	for name, q := range d.queues {
		loads[name] = queues.Load{Used: d.settled.allOf(q), Waiting: fit.Amounts{}}
	}
	for i := range wanting {
		if e := &wanting[i]; d.wantsMore(e) {
			e.addUnmetDemand(loads[e.Queue].Waiting)
		}
	}
	d.shares = d.Queues.Divide(d.total, loads)
	d.setShares(d.root)
}

// wantsMore is false for a gang that can never start, which must not lower what other queues are entitled to.
func (d *decision) wantsMore(e *entry) bool {
	if e.Superseded || e.Obstacle.isSet() || Cause(e.queue.Obstacle).isSet() {
		return false
	}
	if e.placed() {
		return e.Short || len(e.EvictedFor) > 0
	}
	for name := range e.Demand {
		if need(e.Required.Demands, name) > d.total[name] {
			return false
		}
	}
	if e.queue.overCapability(e.Required.Demands).isSet() {
		return false
	}
	// The look at the nodes is costly, and only evictions depend on exact entitlements.
	return !d.evictsAny || d.clusterWithoutGangs().CouldFit(e.Required.Demands, fit.Limits{})
}

// staying is the gang's use without its pods that are leaving. The caller must not change it.
func (e *entry) staying() fit.Amounts {
	if !slices.ContainsFunc(e.Pods, func(pod Seat) bool { return pod.Leaving }) {
		return e.used
	}
	staying := maps.Clone(e.used)
	for _, pod := range e.Pods {
		if pod.Leaving {
			pod.Shape.AddTo(staying, -1)
		}
	}
	return staying
}

func (e *entry) addUnmetDemand(total fit.Amounts) {
	staying := e.staying()
	for name, amount := range e.Demand {
		total[name] += max(0, amount-staying[name])
	}
}

func (d *decision) setShares(q *queue) {
	q.share = cmp.Or(d.shares[q.Queue], &queues.Share{Queue: q.Queue})
	limited := fit.Max(nil, q.Capability)
	for _, member := range q.members {
		d.setShares(member)
		if len(member.share.Kept) > 0 {
			q.guaranteed = append(q.guaranteed, member)
			maps.Copy(limited, member.share.Kept)
		}
	}
	q.limited = limited.Names()
}

// Sharing is how the queues stand.
type Sharing struct {
	Tree   *queues.Tree
	Shares queues.Shares
	// Total is what the nodes have for gangs, and Free what they have left.
	Total, Free fit.Amounts
}

// SharingOf returns the entitlements by which Decide would go.
func SharingOf(in Input) Sharing {
	d := newDecision(in)
	d.divide(d.entries)
	return Sharing{Tree: in.Queues, Shares: d.shares, Total: d.total, Free: d.cluster.Free()}
}
