package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// sortByTurn puts the starters that are most particular about their devices first, and returns those that may be
// pinned now. A pin does not say which device a pod gets, so one that could do with any might take the only one that
// suits another.
func (p *gangPass) sortByTurn(starters []starter) (inTurn []starter) {
	if !gang.ClaimsDevices(p.Gang) || !devices.InUse(p.View) {
		return starters
	}
	choosiness := make(map[*corev1.Pod]devices.Choosiness, len(starters))
	for _, s := range starters {
		choosiness[s.pod] = p.choosinessOf(s.pod)
	}
	slices.SortStableFunc(starters, func(a, b starter) int { return choosiness[b.pod].Compare(choosiness[a.pod]) })
	most := slices.MaxFunc(append(p.choosinessAtScheduler(), choosiness[starters[0].pod]), devices.Choosiness.Compare)
	return slices.DeleteFunc(slices.Clone(starters), func(s starter) bool {
		return choosiness[s.pod] != most && fit.ShapeOf(s.pod).MayWantDevices()
	})
}

// singlyIfMixed has the scheduler serve one pod at a time, in the order that is known to fit, if the nodes of the
// starters have devices of their own beside shared ones. A pod could otherwise take a shared one that another needs.
func (p *gangPass) singlyIfMixed(next, starters []starter) []starter {
	wantsDevices := func(s starter) bool { return fit.ShapeOf(s.pod).MayWantDevices() }
	mixes := func(s starter) bool {
		node := plan.Nodes.Get(p.View, plan.Key{Name: s.node()})
		return node != nil && wantsDevices(s) && p.deviceCatalog().StockOf(node).MixesReach()
	}
	if !gang.ClaimsDevices(p.Gang) || !devices.InUse(p.View) || !slices.ContainsFunc(starters, mixes) {
		return next
	}
	others := slices.DeleteFunc(slices.Clone(next), wantsDevices)
	first := slices.IndexFunc(next, wantsDevices)
	if first < 0 || len(p.choosinessAtScheduler()) > 0 {
		return others
	}
	return append(others, next[first])
}

func (p *gangPass) choosinessOf(pod *corev1.Pod) devices.Choosiness {
	catalog := p.deviceCatalog()
	return catalog.ChoosinessOf(catalog.WantsOf(pod, fit.NeedsOf(pod)))
}

// choosinessAtScheduler is about the pods that are pinned and not bound.
func (p *gangPass) choosinessAtScheduler() (all []devices.Choosiness) {
	for _, set := range p.Sets {
		for member := range set.Pods {
			if pod := set.PodOf(member); pod != nil && pod.Spec.NodeName == "" && !tracking.Gated(pod) {
				all = append(all, p.choosinessOf(pod))
			}
		}
	}
	return all
}
