package gang

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

var (
	byController = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
		if ref := metav1.GetControllerOfNoCopy(g); ref != nil {
			return []string{string(ref.UID)}
		}
		return nil
	})
	byNamespace = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string { return []string{g.Namespace} })
	// refused files the Gangs that repeat a dry run, by their namespace and under that of cluster-wide objects.
	refused = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
		if retriesDryRun(g) {
			return []string{g.Namespace, metav1.NamespaceNone}
		}
		return nil
	})
	// byClass files Gangs by the PriorityClasses of their pods.
	byClass = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) (classes []string) {
		for _, set := range g.Spec.PodSets {
			if class := set.Template.Spec.PriorityClassName; class != "" && !slices.Contains(classes, class) {
				classes = append(classes, class)
			}
		}
		return classes
	})
)

// Watches are what a kind needs for a Membership.
func Watches(owner tracking.Owner) []plan.Watch {
	ownJob := func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return owner.KeysFor(g) }
	jobsBeside := func(index plan.TypedIndex[*v1alpha1.Gang]) func(plan.View, plan.Object) []plan.Key {
		return func(view plan.View, obj plan.Object) (keys []plan.Key) {
			for _, g := range index.Find(view, obj.GetNamespace()) {
				keys = append(keys, owner.KeysFor(g)...)
			}
			return keys
		}
	}
	jobsOfClass := func(view plan.View, class plan.Object) (keys []plan.Key) {
		for _, g := range byClass.Find(view, class.GetName()) {
			keys = append(keys, owner.KeysFor(g)...)
		}
		return keys
	}
	// A gated pod that its job has let go is in the way of the next until it is gone.
	formerJob := func(view plan.View, pod *corev1.Pod) []plan.Key {
		if !tracking.Gated(pod) || metav1.GetControllerOfNoCopy(pod) != nil {
			return nil
		}
		if g := plan.Gangs.Get(view, KeyOf(pod)); g != nil {
			return owner.KeysFor(g)
		}
		return nil
	}
	// So is a placeholder, once its member has a seat.
	seatedJob := func(view plan.View, pod *corev1.Pod) []plan.Key {
		if !IsPlaceholder(pod) {
			return nil
		}
		if g := plan.Gangs.Get(view, PlaceholderOf(pod)); g != nil && g.Status.PlacedAt != nil {
			return owner.KeysFor(g)
		}
		return nil
	}
	return []plan.Watch{
		plan.Pods.Watch(seatedJob, Placeholders),
		plan.Gangs.Watch(ownJob, byController, byNamespace, refused, byClass),
		plan.Pods.Watch(formerJob, LivePods, gatedGuests, turnedAway, preemptedPods),
		plan.Namespaces.Watch(nil),
		plan.Quotas.Watch(nil, Quotas),
		plan.LimitRanges.Watch(nil, limitRangesByNamespace),
		{Resource: plan.LimitRanges.Resource, Concerns: jobsBeside(byNamespace)},
		{Resource: plan.Quotas.Resource, Concerns: jobsBeside(refused)},
		{Resource: plan.PriorityClasses.Resource, Concerns: jobsBeside(refused)},
		{Resource: plan.PriorityClasses.Resource, Concerns: jobsOfClass},
	}
}
