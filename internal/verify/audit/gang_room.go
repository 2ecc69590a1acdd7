package audit

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"muster.dev/muster/internal/core/plan"
)

// limits has what each node offers over time.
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
	l[name].replace(quantitiesOf(list), w.At, quantities.equal)
}

func (l limits) since(name string, t time.Time) []quantities {
	if l[name] == nil {
		return []quantities{nil}
	}
	return l[name].since(t)
}

func (l limits) ever(name string) []quantities { return l.since(name, time.Time{}) }

func (g *gangs) observeNode(w *Write, node *corev1.Node) {
	g.allocatable.observe(w, node.Status.Allocatable)
	g.nodeLabels.observe(w)
	if before := g.nodes[node.Name]; before != nil && (w.Change == Removed || !takesTheSamePods(before, node)) {
		g.nodeChanges[node.Name] = w
	}
	if g.nodes[node.Name] == nil || g.nodeChanges[node.Name] == w {
		g.roomChange = w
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

// claimedNode is where a pod takes room: on its node, or on the one that the scheduler is clearing for it.
func claimedNode(pod *corev1.Pod) string {
	return cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)
}

func (g *gangs) checkNewRoom(gang, before *gangLife) {
	added := map[string]quantities{}
	for s, node := range gang.seats {
		if gang.placements[s] == gang.last {
			added[node] = added[node].plus(gang.seatSize(s))
		}
	}
	// Seats within the sums that a gang holds add nothing to its use.
	grown := sumOf(added)
	if gang.Spec.Group != nil {
		grown = gang.use().beyond(before.use())
	}
	if len(added)+len(grown) == 0 {
		return
	}
	promised, evidence := g.promised(func(node string) bool { return added[node] != nil })
	for _, node := range slices.Sorted(maps.Keys(added)) {
		g.checkPromised(gang.last, node, promised[node], evidence[node])
		g.checkNodeGroup(gang, node)
	}
	g.checkDevices(gang)
	g.checkTotals(gang, grown)
	g.checkCapability(gang, grown)
	g.checkGuarantees(gang, grown)
	g.checkBesideClaims(gang, added, grown)
}

// mostOffered is the most that the sender of a write may have seen a node offer. It sets no limit on the devices of a
// class, which are on no one node. checkDevices judges those.
func (g *gangs) mostOffered(node string, w *Write) (offered quantities) {
	for _, earlier := range g.allocatable.since(node, g.horizon(w)) {
		offered = offered.atLeast(earlier)
	}
	for name := range g.devices.counted {
		if offered != nil && offered[name] == 0 {
			offered[name] = math.Inf(1)
		}
	}
	return offered
}

func (g *gangs) checkPromised(placement *Write, node string, promised quantities, evidence []*Write) {
	const shown = 4
	offered := g.mostOffered(node, placement)
	name := promised.above(offered)
	if name == "" {
		return
	}
	slices.SortFunc(evidence, compareWrites)
	evidence = slices.Compact(evidence)
	report := g.about(evidence[max(0, len(evidence)-shown):]...)
	report(WholeGangs, "%g %s of node %s are promised, and it has %g", promised[name], name, node, offered[name])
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
				count(node, gang.seatSize(s), gang.last)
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
