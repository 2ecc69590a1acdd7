package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

func (p *gangPass) vacate(set *gang.Set, member int) {
	delete(set.Seats, member)
	for _, pod := range set.Pods[member] {
		// No pin can be on its way to a pod whose stage is still gated.
		if tracking.Gated(pod) && set.Ungated {
			p.fences = append(p.fences, gang.FencePod(pod, p.Gang)...)
		}
	}
}

func (p *gangPass) vacateAll(set *gang.Set) {
	for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
		p.vacate(set, member)
	}
}

func (p *gangPass) vacateGang() (hadSeats bool) {
	for _, set := range p.Sets {
		hadSeats = hadSeats || len(set.Seats) > 0
		p.vacateAll(set)
	}
	return hadSeats
}

// vacateUseless gives up the seats that the job no longer wants. It also gives up those without
// an active pod whose nodes have gone, have changed, or have just refused a pod.
func (p *gangPass) vacateUseless(set *gang.Set, awaitingCount map[gang.Seat]bool) {
	var idle []int
	var nodes []string
	for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
		pods := set.Pods[member]
		switch {
		case !set.Wanted.Has(member) || slices.ContainsFunc(pods, newlyRecalled):
			p.vacate(set, member)
		case awaitingCount[gang.Seat{Set: set.Name, Member: member}]:
			continue
		case !set.Occupied(member) || !slices.ContainsFunc(pods, tracking.Active):
			idle = append(idle, member)
			nodes = append(nodes, set.Seats[member])
		}
	}
	if len(idle) == 0 {
		return
	}
	cluster := fit.New(p.View, p.nodes(nodes))
	usual := fit.NewShape(set.Shape(), nil)
	for _, member := range idle {
		shape := usual
		if pod := set.PodOf(member); pod != nil && tracking.Gated(pod) {
			shape = fit.NewShape(pod, nil)
		}
		node := set.Seats[member]
		if !cluster.Suits(shape, node) || gang.Unheeded(p.Gang.Spec.Refusals, p.Status, node) {
			p.vacate(set, member)
		}
	}
}

// uncounted files the pods that have ended, and that their jobs still hold, under the key of their Gang.
var uncounted = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if !tracking.Ended(pod) || !tracking.Held(pod) || !gang.Enrolled(pod) {
		return nil
	}
	return []string{gang.KeyOf(pod).String()}
})

// awaitingCount has the members that have been given another node, while their job has yet to count their last pod.
// An autoscaler removes such an idle node, so a job that is stuck would otherwise buy one after the other.
func (p *gangPass) awaitingCount() map[gang.Seat]bool {
	if !p.Status.KeepsNodes {
		return nil
	}
	awaiting := map[gang.Seat]bool{}
	for _, pod := range uncounted.Find(p.View, plan.KeyOf(p.Gang).String()) {
		_, seat := gang.SeatOf(pod)
		set := p.Set(seat.Set)
		if set != nil && len(set.Pods[seat.Member]) == 0 && gang.NodeOf(pod) != set.Seats[seat.Member] {
			awaiting[seat] = true
		}
	}
	return awaiting
}

func newlyRecalled(pod *corev1.Pod) bool { return gang.Recalled(pod) && pod.DeletionTimestamp == nil }

// nodes returns those that exist, once each.
func (p *gangPass) nodes(names []string) (nodes []*fit.Node) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if node := plan.Nodes.Get(p.View, plan.Key{Name: name}); node != nil {
			nodes = append(nodes, fit.NewNode(node))
		}
	}
	return nodes
}

func (p *gangPass) lacksSeats() bool {
	return slices.ContainsFunc(p.Sets, func(s *gang.Set) bool { return len(s.Unseated(s.Needed)) > 0 })
}

// useWithoutSeats sums the pods that run on after their set has changed to larger seats.
func (p *gangPass) useWithoutSeats() fit.Amounts {
	use := fit.Amounts{}
	for _, set := range p.Sets {
		for member := range set.Pods {
			pod := set.PodOf(member)
			if pod != nil && pod.Spec.NodeName != "" && set.Wanted.Has(member) && !set.Occupied(member) {
				use.Add(fit.NeedsOf(pod), 1)
			}
		}
	}
	return use
}
