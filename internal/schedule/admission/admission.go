// Package admission gives room to gangs, and starts them whole.
//
// Admission only ever adds seats to a Gang, and its GangController only ever removes them. A seat
// is room on one node for one member, and stays taken for as long as it is in the status.
package admission

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// Admission is the kind that places gangs. It has one key, so it decides serially.
type Admission struct{}

// Name implements plan.Reconciler.
func (Admission) Name() string { return "admission" }

const short = "short"

var (
	// shortGangs are those with a member that has no seat.
	shortGangs = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
		if g.DeletionTimestamp != nil || g.Status.State == v1alpha1.GangTakenBack ||
			(g.Status.PlacedAt != nil && gang.Parse(g).AllSeated()) {
			return nil
		}
		return []string{short}
	})
	podsByNode = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		if node := gang.NodeOf(pod); node != "" && gang.Live(pod) {
			return []string{node}
		}
		return nil
	})
)

func wakeIfShort(view plan.View, _ plan.Object) []plan.Key {
	if !view.Any(shortGangs.Index, short) {
		return nil
	}
	return []plan.Key{{Name: "cluster"}}
}

// Watches implements plan.Reconciler.
func (Admission) Watches() []plan.Watch {
	watches := append(fit.Watches(wakeIfShort),
		plan.Gangs.Watch(func(view plan.View, g *v1alpha1.Gang) []plan.Key { return wakeIfShort(view, g) }, shortGangs),
		plan.Pods.Watch(func(view plan.View, pod *corev1.Pod) []plan.Key {
			if !gang.Enrolled(pod) && pod.Spec.NodeName == "" {
				return nil
			}
			return wakeIfShort(view, pod)
		}, podsByNode, gang.LivePods))
	for _, resource := range []*plan.Resource{plan.Nodes.Resource, plan.Queues.Resource, plan.Quotas.Resource, plan.PriorityClasses.Resource} {
		watches = append(watches, plan.Watch{Resource: resource, Concerns: wakeIfShort})
	}
	return watches
}

// Decide implements plan.Reconciler.
func (Admission) Decide(s plan.Snapshot) plan.Plan {
	var p plan.Plan
	p.Then(fences(s)...)
	if len(p.Steps) > 0 || !s.View.Any(shortGangs.Index, short) {
		return p
	}
	c := survey(s)
	c.reseatRequired()
	c.admitWaiting()
	c.seatExtras()
	var writes []plan.Effect
	for _, g := range c.short {
		if edited := g.Edited(); !equality.Semantic.DeepEqual(edited.Status, g.Gang.Status) {
			writes = append(
				writes,
				plan.Gangs.WriteStatus(edited).
					Reaching(plan.Placed, g.Gang.Status.PlacedAt == nil && edited.Status.PlacedAt != nil),
			)
		}
	}
	p.Then(writes...)
	return p
}

// fences rule out the placements that may still land unseen: an earlier leader's, and
// our own whose outcome is unknown. Until they have, no room is known to be free.
func fences(s plan.Snapshot) (stamps []plan.Effect) {
	doubted := map[plan.Key]bool{}
	for _, failed := range s.FailedEffects {
		if g := plan.Gangs.Get(
			s.View,
			failed.Target.Key,
		); g != nil &&
			(failed.Outcome == plan.Unknown || failed.Verb == plan.Patch) {
			doubted[failed.Target.Key] = true
			stamps = append(stamps, gang.Stamp(g, s.Leader))
		}
	}
	for _, g := range shortGangs.Find(s.View, short) {
		if !gang.Stamped(g, s.Leader) && !doubted[plan.KeyOf(g)] {
			stamps = append(stamps, gang.Stamp(g, s.Leader))
		}
	}
	return stamps
}
