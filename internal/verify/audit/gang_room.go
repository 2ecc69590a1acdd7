package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// limits has what each node offers, or each queue allows, over time.
type limits map[string]*revisions[quantities]

// observe takes an object that does not exist as one without amounts.
func (l limits) observe(w *Write, list corev1.ResourceList) {
	name := w.Object.GetName()
	if l[name] == nil {
		l[name] = &revisions[quantities]{}
	}
	if w.Change == Removed {
		list = nil
	}
	l[name].add(quantitiesOf(list), quantities.equal)
	l[name].retire(w.At)
}

func (l limits) since(name string, t time.Time) []quantities {
	if l[name] == nil {
		return []quantities{nil}
	}
	return l[name].since(t)
}

func (g *gangs) observeNode(w *Write, node *corev1.Node) {
	g.allocatable.observe(w, node.Status.Allocatable)
	if before := g.nodes[node.Name]; before != nil && (w.Change == Removed || !takesTheSamePods(before, node)) {
		g.nodeChanges[node.Name] = w
	}
	g.nodes[node.Name] = node
	if w.Change == Removed {
		delete(g.nodes, node.Name)
	}
}

func takesTheSamePods(a, b *corev1.Node) bool {
	return a.Spec.Unschedulable == b.Spec.Unschedulable && maps.Equal(a.Labels, b.Labels) &&
		equality.Semantic.DeepEqual(a.Spec.Taints, b.Spec.Taints) &&
		quantitiesOf(a.Status.Allocatable).equal(quantitiesOf(b.Status.Allocatable))
}

func (g *gangs) observeQueue(w *Write, queue *scheduling.Queue) {
	g.capability.observe(w, queue.Spec.Capability)
}

// claimedNode is where a pod takes room: on its node, or on the one that the scheduler is clearing for it.
func claimedNode(pod *corev1.Pod) string {
	return cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)
}

func (g *gangs) checkNewSeats(gang *gangLife) {
	nodes := map[string]bool{}
	for s, node := range gang.seats {
		if gang.placements[s] == gang.last {
			nodes[node] = true
		}
	}
	if len(nodes) == 0 {
		return
	}
	promised, evidence := g.promised(func(node string) bool { return nodes[node] })
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		g.checkPromised(gang.last, node, promised[node], evidence[node])
	}
	g.checkCapability(gang)
}

func (g *gangs) checkPromised(placement *Write, node string, promised quantities, evidence []*Write) {
	const shown = 4
	var offered quantities
	for _, earlier := range g.allocatable.since(node, g.horizon(placement)) {
		offered = offered.atLeast(earlier)
	}
	name := promised.above(offered)
	if name == "" {
		return
	}
	slices.SortFunc(evidence, compareWrites)
	evidence = slices.Compact(evidence)
	report := g.about(evidence[max(0, len(evidence)-shown):]...)
	report(WholeGangs, "%g %s of node %s are promised, and it has %g", promised[name], name, node, offered[name])
}

// checkCapability accepts a placement that is within any capability which admission may have seen.
func (g *gangs) checkCapability(gang *gangLife) {
	queue := gang.Spec.Queue
	used := quantities{}
	for _, other := range g.current {
		if other.Spec.Queue != queue {
			continue
		}
		for s := range other.seats {
			used.add(quantitiesOf(other.status(s.set).Requests))
		}
	}
	var exceeded corev1.ResourceName
	for _, capability := range g.capability.since(queue, g.horizon(gang.last)) {
		limited := quantities{}
		for name := range capability {
			limited[name] = used[name]
		}
		exceeded = limited.above(capability)
		if exceeded == "" {
			return
		}
	}
	g.about(gang.last)(WholeGangs, "the queue %s has been given more %s than its capability", queue, exceeded)
}

// promised sums, by node, the seats and the gangs' pods that are on no seat. Foreign pods are the scheduler's affair.
func (g *gangs) promised(wanted func(node string) bool) (sums map[string]quantities, evidence map[string][]*Write) {
	sums = map[string]quantities{}
	evidence = map[string][]*Write{}
	count := func(node string, amount quantities, w *Write) {
		if sums[node] == nil {
			sums[node] = quantities{}
		}
		sums[node].add(amount)
		evidence[node] = append(evidence[node], w)
	}
	occupied := map[gangSeat]bool{}
	for _, pod := range g.live {
		key, s := seatOf(pod.Pod)
		node := pinnedNode(pod.Pod)
		neverRuns := pod.Spec.NodeName == "" && pod.deleted()
		if key.Name == "" || node == "" || !wanted(node) || neverRuns {
			continue
		}
		count(node, requestsOf(pod.Pod), pod.last)
		if gang := g.current[key]; gang != nil && gang.seats[s] == node {
			occupied[gangSeat{gang: key, seat: s}] = true
		}
	}
	for key, gang := range g.current {
		for s, node := range gang.seats {
			if wanted(node) && !occupied[gangSeat{gang: key, seat: s}] {
				count(node, quantitiesOf(gang.status(s.set).Requests), gang.last)
			}
		}
	}
	return sums, evidence
}

// gangSeat is a seat of the Gang that has a key.
type gangSeat struct {
	gang plan.Key
	seat
}
