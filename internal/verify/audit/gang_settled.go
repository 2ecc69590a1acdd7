package audit

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// The reasons of a Gang that the checks go by.
const (
	reasonNoRoom      = "NoRoom"
	reasonQueued      = "Queued"
	reasonQueueLimit  = "QueueLimit"
	reasonQuota       = "Quota"
	reasonNotBound    = "NotBound"
	reasonNodeRefused = "NodeRefused"
	reasonEvicting    = "Evicting"
	reasonEvicted     = "Evicted"

	reasonAwaitsNodes  = "AwaitsNodes"
	reasonNodesOverdue = "NodesOverdue"
)

func (g *gangs) settled(now time.Time) {
	for _, uid := range slices.Sorted(maps.Keys(g.live)) {
		g.checkStranded(g.live[uid])
	}
	inOrder := g.inOrder()
	for _, gang := range inOrder {
		takenBack := gang.Status.State == v1alpha1.GangTakenBack
		stuck := gang.Status.IncompleteSince != nil && !g.heldByOthers(gang) && !gang.awaitsReplacementNode(now)
		if gang.DeletionTimestamp != nil || takenBack || stuck {
			g.about(gang.last)(ItSettles, "gang %s stays half way", gang.Name)
		} else if gang.Status.PlacedAt == nil {
			g.checkWaiting(gang, inOrder)
		}
	}
}

// inOrder returns the current gangs in the order of their last writes.
func (g *gangs) inOrder() []*gangLife { return slices.SortedFunc(maps.Values(g.current), byLastWrite) }

func byLastWrite(a, b *gangLife) int { return compareWrites(a.last, b.last) }

func (g *gangs) checkStranded(pod *gangPod) {
	key, _ := seatOf(pod.Pod)
	if key.Name == "" || pod.deleted() || pod.Spec.NodeName != "" || g.awaitsDriver(pod.Pod) {
		return
	}
	switch {
	case len(pod.Spec.SchedulingGates) == 0 && g.current[key] != nil && controllerUID(pod) != "":
		g.about(pod.last)(ItSettles, "pod %s is ungated and stays without a node", pod.Name)
	case gated(pod.Pod) && g.current[key] == nil:
		g.about(pod.last)(ItSettles, "pod %s has no gang, and stays gated", pod.Name)
	}
}

// mayHoldUpOthers reports whether the gang waits for something that others could take from it.
func (l *gangLife) mayHoldUpOthers() bool {
	reasons := []string{reasonNoRoom, reasonNodeRefused, reasonQueueLimit, reasonQuota}
	return slices.Contains(reasons, l.Status.Reason) || l.Status.Claim != nil || l.awaitsNodes()
}

func (l *gangLife) awaitsNodes() bool {
	return l.Status.Reason == reasonAwaitsNodes || l.Status.Reason == reasonNodesOverdue
}

// waitsAlone reports whether neither another gang nor a guarantee could keep free room from a gang.
func (g *gangs) waitsAlone(gang *gangLife, all []*gangLife) bool {
	for _, queue := range g.trees.current() {
		if len(queue.Spec.Guarantee.Resource) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(all, func(other *gangLife) bool { return other != gang && other.mayHoldUpOthers() })
}

// keptForRequest reports whether a node may be kept for another gang, since it came while that one asked.
func (g *gangs) keptForRequest(node *corev1.Node, from *gangLife) bool {
	for _, gang := range g.current {
		if gang != from && asks(gang.Status) && !node.CreationTimestamp.Before(&gang.Status.NodeRequest.Since) {
			return true
		}
	}
	return false
}

func (g *gangs) checkWaiting(gang *gangLife, all []*gangLife) {
	report := g.about(gang.last)
	switch status := gang.Status; {
	case status.Reason == "" || status.Message == "":
		report(ItSaysWhy, "gang %s waits, and gives no cause", gang.Name)
	case status.Reason == reasonEvicting && status.Claim == nil:
		report(ItSaysWhy, "gang %s says that it evicts, and has no claim", gang.Name)
	case status.Reason == reasonQueued && !slices.ContainsFunc(all, (*gangLife).mayHoldUpOthers):
		report(ItSettles, "gang %s waits behind nobody", gang.Name)
	case status.Reason == reasonNoRoom && g.plainlyFits(gang):
		report(ItSettles, "gang %s waits for room that is free", gang.Name)
	case gang.awaitsNodes() && g.waitsAlone(gang, all) && g.plainlyFits(gang):
		report(ItSettles, "gang %s waits for nodes, and those that exist have room", gang.Name)
	}
}

// plainlyFits is a naive admission, which knows only gangs of like pods without constraints.
func (g *gangs) plainlyFits(gang *gangLife) bool {
	needs := plainNeeds(gang.Gang)
	label, plain := g.plainTopology(gang)
	if !plain || (needs == nil && len(gang.Spec.PodSets) > 0) {
		return false
	}
	used, _ := g.promised(func(string) bool { return true })
	for node, future := range g.outlook().nodes {
		used[node] = used[node].atLeast(future)
	}
	for _, pod := range g.live {
		if a := pod.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
			return false
		}
		if key, _ := seatOf(pod.Pod); key.Name == "" {
			node := claimedNode(pod.Pod)
			used[node] = used[node].plus(requestsOf(pod.Pod))
		}
	}
	// A gang without a topology has all nodes in the domain "".
	holds := map[string]int32{}
	most := int32(0)
	free := quantities{}
	for name, node := range g.nodes {
		if node.Spec.Unschedulable || len(node.Spec.Taints) > 0 || g.keptForRequest(node, gang) ||
			!g.trees.current().mayUse(gang.Spec.Queue, node.Labels) {
			continue
		}
		offered := quantitiesOf(node.Status.Allocatable)
		free.add(offered.beyond(used[name]))
		domain, inAny := domainOf(node, label)
		for sum := used[name].plus(needs); inAny && most < gang.Spec.Minimum && sum.above(offered) == ""; {
			holds[domain]++
			most = max(most, holds[domain])
			sum = sum.plus(needs)
		}
	}
	return most >= gang.Spec.Minimum && g.sumsFit(gang, needs, free)
}

// plainTopology returns the label of which all pods of a gang need one value, or "". It reports false for any other
// hard topology, and for a gang that has to join pods of its own.
func (g *gangs) plainTopology(gang *gangLife) (label string, plain bool) {
	var hard []v1alpha1.TopologyRule
	for _, set := range gang.Spec.PodSets {
		hard = append(hard, those(set.Topology, func(rule v1alpha1.TopologyRule) bool { return rule.Required })...)
	}
	if len(hard) == 0 {
		return "", true
	}
	differs := func(rule v1alpha1.TopologyRule) bool { return rule.Label == "" || rule != hard[0] }
	isLive := func(pod *gangPod) bool { return g.live[pod.UID] != nil }
	joins := len(gang.Spec.Anchors) > 0 || slices.ContainsFunc(g.ungated[plan.KeyOf(gang)], isLive)
	return hard[0].Label, !joins && !slices.ContainsFunc(hard, differs)
}

// domainOf errs on the side of too small a domain, since it tells nodes apart by all their well-known labels.
func domainOf(node *corev1.Node, label string) (domain string, inAny bool) {
	if label == "" {
		return "", true
	}
	for _, key := range nestedLabels {
		domain += node.Labels[key] + "/"
	}
	return domain + node.Labels[label], node.Labels[label] != ""
}

// sumsFit reports whether what is free on all nodes has room for a gang beside the sums of others. It takes the sums of
// each claimant as held.
func (g *gangs) sumsFit(gang *gangLife, needs, free quantities) bool {
	wanted := quantities{}
	for range gang.Spec.Minimum {
		wanted.add(needs)
	}
	kept := g.floating().plus(nil)
	for _, claimant := range g.claiming {
		kept.add(claimant.wantedSums())
	}
	wanted = wanted.atLeast(gang.wantedSums())
	return wanted.plus(kept).of(wanted).above(free) == ""
}

// plainNeeds returns what each pod of a gang requests, or nil if the pods differ or have constraints.
func plainNeeds(gang *v1alpha1.Gang) (needs quantities) {
	for _, set := range gang.Spec.PodSets {
		spec := set.Template.Spec
		own := quantitiesOf(set.Requests).atLeast(requestsOf(&corev1.Pod{Spec: spec}))
		hasPorts := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
		rules := len(spec.NodeSelector) + len(spec.TopologySpreadConstraints) + len(spec.Volumes)
		if hasPorts || asksForClass(&spec) || spec.Affinity != nil || rules > 0 ||
			(needs != nil && !maps.Equal(needs, own)) {
			return nil
		}
		needs = own
	}
	return needs
}
