// Package placeholder shows node autoscalers the room that gangs need, as pods that no scheduler binds.
package placeholder

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// Reconciler keeps the placeholders of one Gang as its status says. Its key outlives the Gang, so that a create which
// lands late is undone.
type Reconciler struct{}

// Name implements plan.Reconciler.
func (Reconciler) Name() string { return "placeholders" }

func mayHavePlaceholders(g *v1alpha1.Gang) bool {
	return g.Status.NodeRequest != nil || g.Status.KeepsNodes
}

// Watches implements plan.Reconciler.
func (Reconciler) Watches() []plan.Watch {
	itself := func(_ plan.View, g *v1alpha1.Gang) []plan.Key {
		if !mayHavePlaceholders(g) {
			return nil
		}
		return []plan.Key{plan.KeyOf(g)}
	}
	itsGang := func(_ plan.View, pod *corev1.Pod) []plan.Key { return keys(gang.PlaceholderOf(pod)) }
	reportedOn := func(_ plan.View, event *corev1.Event) []plan.Key { return keys(gangOfEvent(event)) }
	return []plan.Watch{
		plan.Gangs.Watch(itself),
		plan.Pods.Watch(itsGang, gang.RosterIndexes...),
		plan.Nodes.Watch(nil),
		plan.Quotas.Watch(nil, gang.Quotas),
		Events.Watch(reportedOn, eventsByGang),
	}
}

func keys(key plan.Key) []plan.Key {
	if key.Name == "" {
		return nil
	}
	return []plan.Key{key}
}

// Decide implements plan.Reconciler.
func (Reconciler) Decide(s plan.Snapshot) (p plan.Plan) {
	g := plan.Gangs.Get(s.View, s.Key)
	missing := map[string]*corev1.Pod{}
	if g != nil && mayHavePlaceholders(g) {
		missing = wantedBy(s, gang.RosterOf(s.View, g))
	}
	var kept []*corev1.Pod
	var first []plan.Effect
	for _, pod := range gang.Placeholders.Find(s.View, s.Key.String()) {
		if missing[pod.Name] == nil || !isIntact(pod, g) {
			first = append(first, plan.Pods.Delete(pod))
			continue
		}
		delete(missing, pod.Name)
		kept = append(kept, pod)
	}
	if g != nil && stands(g.Status.NodeRequest, s.Now) {
		p.RecheckBy(g.Status.NodeRequest.Until.Time)
		first = append(first, report(s, g, kept, &p)...)
	}
	if len(kept)+len(missing) > 0 && sumsKeptUntil(g).After(s.Now) {
		p.RecheckBy(sumsKeptUntil(g))
	}
	// The outdated ones go first, since they may hold the quota that the others need.
	p.Then(first...)
	if len(missing) > 0 {
		p.Then(create(s.View, missing)...)
	} else {
		// An autoscaler sees none until all exist, or a quota could have it buy half a gang.
		p.Then(markUnschedulable(kept, s.Now)...)
	}
	return p
}

// stands takes a request that may be nil. One ends at its deadline even if admission cannot write the Gang.
func stands(request *v1alpha1.NodeRequest, now time.Time) bool {
	return request != nil && len(request.Members) > 0 && request.Until.After(now)
}

// isIntact is false for a placeholder that something has bound or failed, or that an earlier Gang has left.
func isIntact(pod *corev1.Pod, g *v1alpha1.Gang) bool {
	return pod.Spec.NodeName == "" && !tracking.Ended(pod) && pod.Labels[GangLabel] == gang.NameHash(g.UID)
}

// create leaves out the names that other pods still have.
func create(view plan.View, pods map[string]*corev1.Pod) (effects []plan.Effect) {
	for _, name := range slices.Sorted(maps.Keys(pods)) {
		if plan.Pods.Get(view, plan.KeyOf(pods[name])) == nil {
			effects = append(effects, plan.Pods.Create(pods[name]))
		}
	}
	return effects
}

func markUnschedulable(pods []*corev1.Pod, now time.Time) (effects []plan.Effect) {
	condition := plan.Fields{
		"type":               corev1.PodScheduled,
		"status":             corev1.ConditionFalse,
		"reason":             corev1.PodReasonUnschedulable,
		"message":            "This pod asks an autoscaler for the room that a gang needs. It never runs.",
		"lastTransitionTime": now.UTC().Format(time.RFC3339),
	}
	changes := plan.Fields{"status": plan.Fields{"conditions": []plan.Fields{condition}}}
	for _, pod := range pods {
		if tracking.Condition(pod, corev1.PodScheduled).Reason != corev1.PodReasonUnschedulable {
			effects = append(effects, plan.Pods.PatchStatus(pod, types.StrategicMergePatchType, changes))
		}
	}
	return effects
}
