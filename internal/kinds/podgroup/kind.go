// Package podgroup gang-schedules the pods that other controllers make, through Volcano's PodGroup.
//
// Those pods are guests: an admission policy has gated them, and Muster neither owns nor holds them. A group asks
// for its sums until the pods of its minimum exist, and for seats from then on.
package podgroup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

var owner = tracking.NewOwner(plan.PodGroups.Resource)

// Kind is the reconciler of PodGroups.
type Kind struct{}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "pod-group" }

// Watches implements plan.Reconciler.
func (Kind) Watches() []plan.Watch {
	ownGroup := func(_ plan.View, pod *corev1.Pod) []plan.Key {
		if !joins(pod) {
			return nil
		}
		return []plan.Key{gang.GroupOf(pod)}
	}
	pods := plan.Pods.Watch(ownGroup, guests.TypedIndex)
	pods.Ignores = gang.OnlyFenced
	groups := plan.PodGroups.Watch(decision.Itself[*scheduling.PodGroup])
	return slices.Concat(gang.Watches(owner), controllerWatches(), []plan.Watch{pods, groups})
}

// Decide implements plan.Reconciler.
func (Kind) Decide(s plan.Snapshot) (p plan.Plan) {
	group := plan.PodGroups.Get(s.View, s.Key)
	switch {
	case group == nil:
		return createImplicit(s)
	case Ignored(group):
		return p
	case group.DeletionTimestamp != nil:
		p.Then(decision.DeleteGangs(s, group)...)
	case isImplicit(group) && !s.View.Any(guests.Index, s.Key.String()):
		p.Then(plan.PodGroups.Delete(group).IfUnchanged(group))
	default:
		return advance(s, group)
	}
	return p
}

// Ignored reports whether a group is one that Volcano has left behind for a Volcano Job, which has its own gang.
func Ignored(group *scheduling.PodGroup) bool {
	return plan.VolcanoJobs.Owns(metav1.GetControllerOfNoCopy(group))
}
