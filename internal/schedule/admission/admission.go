// Package admission stores the policy's decisions, and starts gangs whole.
//
// Admission only ever adds seats to a Gang, and the gang controller only ever removes them. A seat
// is room on one node for one member, and stays taken for as long as it is in the status.
package admission

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/queues"
)

// Admission is the reconciler that places gangs. It has one key, so it decides serially.
type Admission struct{}

// Name implements plan.Reconciler.
func (Admission) Name() string { return "admission" }

// all is the one value of an index that only selects.
const all = ""

// shortGangs are those with a member that has no seat.
var shortGangs = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
	if isShort(g) {
		return []string{all}
	}
	return nil
})

func isShort(g *v1alpha1.Gang) bool {
	if g.DeletionTimestamp != nil || g.Status.State == v1alpha1.GangTakenBack {
		return false
	}
	if g.Status.PlacedAt == nil {
		return !awaitsPods(g)
	}
	return !gang.Parse(g).AllSeated()
}

func wakeIfShort(view plan.View, _ plan.Object) []plan.Key {
	if !view.Any(shortGangs.Index, all) {
		return nil
	}
	return []plan.Key{{Name: "cluster"}}
}

// Watches implements plan.Reconciler.
func (Admission) Watches() []plan.Watch {
	concernsRoom := func(view plan.View, pod *corev1.Pod) []plan.Key {
		// A foreign pod without a node counts only in a quota.
		if !gang.Live(pod) ||
			(!gang.Enrolled(pod) && roomOf(pod) == "" && !view.Any(gang.Quotas.Index, pod.Namespace)) {
			return nil
		}
		return wakeIfShort(view, pod)
	}
	pods := plan.Pods.Watch(concernsRoom, podsWithRoom.TypedIndex)
	pods.Ignores = func(before, after plan.Object) bool { return sameRoom(before.(*corev1.Pod), after.(*corev1.Pod)) }
	return append(
		fit.Watches(wakeIfShort),
		pods,
		plan.Pods.Watch(nil, gang.RosterIndexes...),
		plan.Watch{
			Resource: plan.Gangs.Resource,
			Concerns: wakeIfShort,
			Indexes:  []*plan.Index{shortGangs.Index, allGangs.Index, gangsByJob.Index},
		},
		plan.Watch{Resource: plan.Nodes.Resource, Concerns: wakeIfShort, Indexes: []*plan.Index{allNodes.Index}},
		plan.Watch{Resource: plan.Queues.Resource, Concerns: wakeIfShort, Ignores: onlyCounts},
		plan.Watch{Resource: plan.Quotas.Resource, Concerns: wakeIfShort, Indexes: []*plan.Index{gang.Quotas.Index}},
		plan.Watch{Resource: plan.PriorityClasses.Resource, Concerns: wakeIfShort},
	)
}

// onlyCounts is true for an update of a queue that changes none of its rules.
func onlyCounts(before, after plan.Object) bool {
	a := before.(*scheduling.Queue)
	b := after.(*scheduling.Queue)
	sameState := a.UID == b.UID && queues.IsOpen(a) == queues.IsOpen(b)
	return sameState && sameRules(a, b)
}

// sameRoom is true for most updates of a pod, such as those of its conditions.
func sameRoom(a, b *corev1.Pod) bool {
	sameState := a.UID == b.UID && gang.Live(a) == gang.Live(b) && tracking.Active(a) == tracking.Active(b)
	samePlace := roomOf(a) == roomOf(b) && gang.KeyOf(a) == gang.KeyOf(b)
	sameHolder := len(a.OwnerReferences) == len(b.OwnerReferences) && gang.Recalled(a) == gang.Recalled(b)
	// Another controller may change where a gated pod fits.
	if !sameState || !samePlace || !sameHolder || tracking.Gated(a) || !maps.Equal(a.Labels, b.Labels) {
		return false
	}
	return !gang.Live(a) || (gang.Shielded(a) == gang.Shielded(b) && maps.Equal(fit.NeedsOf(a), fit.NeedsOf(b)))
}

// Decide implements plan.Reconciler.
func (Admission) Decide(s plan.Snapshot) plan.Plan {
	if !s.View.Any(shortGangs.Index, all) {
		return plan.Plan{}
	}
	gangs := allGangs.Derived(s.View, all)
	fencing := planFences(s, gangs)
	if fencing.first {
		return plan.Plan{Steps: []plan.Step{fencing.fences}}
	}
	return store(s, gangs, fencing, decide(s, gangs, fencing))
}

// required are the resources without which no room is known to be free.
var required = []*plan.Resource{
	plan.Nodes.Resource,
	plan.Pods.Resource,
	plan.Namespaces.Resource,
	plan.Queues.Resource,
	plan.PriorityClasses.Resource,
}

func decide(s plan.Snapshot, gangs []*parsedGang, f fencing) policy.Decision {
	for _, resource := range required {
		if s.View.Listed(resource) {
			continue
		}
		message := "cannot be placed, because the controller cannot list " + resource.GroupResource().String()
		outcomes := make([]policy.Outcome, len(gangs))
		for i := range outcomes {
			outcomes[i].Claim = gangs[i].request.Claim
			outcomes[i].Cause = policy.Cause{Reason: tracking.Unlisted, Message: message}
		}
		return policy.Decision{Outcomes: outcomes}
	}
	return policy.Decide(survey(s, gangs, f))
}
