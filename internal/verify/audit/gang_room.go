package audit

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/resource"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

type quantities map[corev1.ResourceName]float64

func quantitiesOf(list corev1.ResourceList) quantities {
	q := quantities{}
	for name, quantity := range list {
		q[name] = quantity.AsApproximateFloat64()
	}
	return q
}

func requestsOf(pod *corev1.Pod) quantities {
	q := quantitiesOf(helpers.PodRequests(pod, helpers.PodResourcesOptions{}))
	q[corev1.ResourcePods] = 1
	return q
}

func (q quantities) atLeast(other quantities) quantities {
	for name, amount := range q {
		other[name] = max(other[name], amount)
	}
	return other
}

func (q quantities) add(other quantities) {
	for name, amount := range other {
		q[name] += amount
	}
}

// above returns a resource of which there is more than the limit, or "".
func (q quantities) above(limit quantities) corev1.ResourceName {
	const rounding = 1 + 1e-9
	for _, name := range slices.Sorted(maps.Keys(q)) {
		if q[name] > limit[name]*rounding {
			return name
		}
	}
	return ""
}

func (g *gangs) inOrder() []*gangLife {
	return slices.SortedFunc(maps.Values(g.current), func(a, b *gangLife) int { return compareWrites(a.last, b.last) })
}

func (g *gangs) checkNewSeats(before, gang *gangLife) {
	nodes := map[string]bool{}
	for s, node := range gang.seats {
		if before.seats[s] != node {
			nodes[node] = true
		}
	}
	if len(nodes) == 0 {
		return
	}
	promised, evidence := g.promised(func(node string) bool { return nodes[node] })
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		g.checkPromised(node, promised[node], evidence[node])
	}
	used := quantities{}
	limit := g.capability[gang.Spec.Queue]
	for _, other := range g.current {
		for s := range other.seats {
			if other.Spec.Queue == gang.Spec.Queue {
				used.add(quantitiesOf(other.status(s.set).Requests))
			}
		}
	}
	maps.DeleteFunc(used, func(name corev1.ResourceName, _ float64) bool { _, limited := limit[name]; return !limited })
	if name := used.above(limit); name != "" {
		g.about(gang.last)(WholeGangs, "the queue %s has been given more %s than its capability", gang.Spec.Queue, name)
	}
}

func (g *gangs) checkPromised(node string, promised quantities, evidence []*Write) {
	if name := promised.above(g.allocatable[node]); name != "" {
		slices.SortFunc(evidence, compareWrites)
		evidence = slices.Compact(evidence)
		g.about(
			evidence[max(0, len(evidence)-4):]...)(
			WholeGangs,
			"%g %s of node %s are promised, and it has %g",
			promised[name],
			name,
			node,
			g.allocatable[node][name],
		)
	}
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
	type taken struct {
		gang plan.Key
		seat
	}
	occupied := map[taken]bool{}
	for _, pod := range g.pods {
		key, s := seatOf(pod.Pod)
		if node := pinnedNode(
			pod.Pod,
		); key.Name != "" && node != "" && wanted(node) &&
			(pod.Spec.NodeName != "" || !pod.deleted()) {
			count(node, requestsOf(pod.Pod), pod.last)
			occupied[taken{gang: key, seat: s}] = occupied[taken{gang: key, seat: s}] ||
				(g.current[key] != nil && g.current[key].seats[s] == node)
		}
	}
	for key, gang := range g.current {
		for s, node := range gang.seats {
			if wanted(node) && !occupied[taken{gang: key, seat: s}] {
				count(node, quantitiesOf(gang.status(s.set).Requests), gang.last)
			}
		}
	}
	return sums, evidence
}

func (g *gangs) settled(time.Time) {
	for _, uid := range slices.Sorted(maps.Keys(g.pods)) {
		pod := g.pods[uid]
		switch key, _ := seatOf(pod.Pod); {
		case key.Name == "" || pod.deleted() || pod.Spec.NodeName != "":
		case !gated(pod.Pod) && g.current[key] != nil && controllerUID(pod) != "":
			g.about(pod.last)(ItSettles, "pod %s is ungated and stays without a node", pod.Name)
		case gated(pod.Pod) && g.current[key] == nil:
			g.about(pod.last)(ItSettles, "pod %s has no gang, and stays gated", pod.Name)
		}
	}
	for _, gang := range g.inOrder() {
		switch state := gang.Status.State; {
		case gang.DeletionTimestamp != nil, state == v1alpha1.GangTakenBack, gang.Status.IncompleteSince != nil:
			g.about(gang.last)(ItSettles, "gang %s stays half way", gang.Name)
		case gang.Status.PlacedAt == nil:
			g.checkWaiting(gang)
		}
	}
}

func (g *gangs) checkWaiting(gang *gangLife) {
	ahead := slices.ContainsFunc(g.inOrder(), func(other *gangLife) bool {
		return other != gang && other.Status.Message != "" && other.Status.Reason != "Queued"
	})
	switch status := gang.Status; {
	case status.Message == "":
		g.about(gang.last)(ItSaysWhy, "gang %s waits, and gives no cause", gang.Name)
	case status.Reason == "Queued" && !ahead:
		g.about(gang.last)(ItSettles, "gang %s waits behind nobody", gang.Name)
	case status.Reason == "NoRoom" && !strings.Contains(status.Message, "claim") && g.plainlyFits(gang):
		g.about(gang.last)(ItSettles, "gang %s waits for room that is free", gang.Name)
	}
}

// plainlyFits is a naive admission, which knows only gangs of like pods without constraints.
func (g *gangs) plainlyFits(gang *gangLife) bool {
	var needs quantities
	for _, set := range gang.Spec.PodSets {
		spec := set.Template.Spec
		own := requestsOf(&corev1.Pod{Spec: set.Template.Spec})
		ports := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
		if ports || spec.Affinity != nil ||
			len(spec.NodeSelector)+len(spec.TopologySpreadConstraints)+len(spec.Volumes) > 0 ||
			(needs != nil && !maps.Equal(needs, own)) {
			return false
		}
		needs = own
	}
	used, _ := g.promised(func(string) bool { return true })
	for _, pod := range g.pods {
		if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
			return false
		}
		if key, _ := seatOf(pod.Pod); key.Name == "" {
			used[pod.Spec.NodeName] = used[pod.Spec.NodeName].plus(requestsOf(pod.Pod))
		}
	}
	missing := gang.Spec.Minimum
	for name, node := range g.nodes {
		offered := quantitiesOf(node.Status.Allocatable)
		for sum := used[name].plus(needs); missing > 0 && !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 && sum.above(offered) == ""; sum = sum.plus(needs) {
			missing--
		}
	}
	return missing == 0
}

func (q quantities) plus(other quantities) quantities {
	sum := quantities{}
	sum.add(q)
	sum.add(other)
	return sum
}
