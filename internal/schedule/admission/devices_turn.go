package admission

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// sortByTurn puts the starters with the most conditions on their devices first, and returns those that may be pinned
// now. A pin does not say which device a pod gets, so one that could do with any might take the only one that suits
// another.
func (p *gangPass) sortByTurn(starters []starter) (inTurn []starter) {
	if !gang.ClaimsDevices(p.Gang) || !devices.InUse(p.View) {
		return starters
	}
	conditions := make(map[*corev1.Pod]int, len(starters))
	for _, s := range starters {
		conditions[s.pod] = p.claimsOf(s.pod).Conditions()
	}
	slices.SortStableFunc(starters, func(a, b starter) int { return cmp.Compare(conditions[b.pod], conditions[a.pod]) })
	most := max(conditions[starters[0].pod], p.mostConditionsAtScheduler())
	return slices.DeleteFunc(slices.Clone(starters), func(s starter) bool {
		return conditions[s.pod] < most && fit.ShapeOf(s.pod).MayWantDevices()
	})
}

// mostConditionsAtScheduler is about the pods that are pinned and not bound.
func (p *gangPass) mostConditionsAtScheduler() (most int) {
	for _, set := range p.Sets {
		for member := range set.Pods {
			if pod := set.PodOf(member); pod != nil && pod.Spec.NodeName == "" && !tracking.Gated(pod) {
				most = max(most, p.claimsOf(pod).Conditions())
			}
		}
	}
	return most
}
