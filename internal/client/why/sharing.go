package why

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/queues"
)

// Disruption returns the words with which a pod was told that it is being stopped for another's sake, or "".
func Disruption(pod *corev1.Pod) string {
	condition := tracking.Condition(pod, corev1.DisruptionTarget)
	if condition.Status != corev1.ConditionTrue {
		return ""
	}
	return cmp.Or(condition.Message, condition.Reason)
}

// AwaitsMinRuntime reports whether a job could evict others once they have run for long enough.
// Its reason stays that of what it lacks, so only the message tells.
func AwaitsMinRuntime(blocker tracking.Blocker) bool {
	return strings.Contains(blocker.Message, policy.AwaitsMinRuntime)
}

// lacksRoom covers limits too, since others can also fill the capability of a queue or of its parent.
func lacksRoom(reason tracking.Reason) bool {
	return reason == tracking.NoRoom || reason == tracking.QueueLimit
}

// dependsOnShares reports whether the gang waits at a limit, or for room while the gangs of another queue run.
func (f *Facts) dependsOnShares() bool {
	if len(f.Queues) == 0 {
		return false
	}
	runsOthers := func(q *jobs.Queue) bool { return q.Running > 0 && q.Name != f.Gang.Spec.Queue }
	reason := tracking.Reason(f.Gang.Status.Reason)
	return reason == tracking.QueueLimit || (reason == tracking.NoRoom && slices.ContainsFunc(f.Queues, runsOthers))
}

// branchOf returns a queue and its ancestors, up to but without the first that the other is in or below.
func (e *explainer) branchOf(q, other *jobs.Queue) (branch []*jobs.Queue) {
	shared := map[*queues.Queue]bool{}
	for node := other.Node; node != nil; node = node.Parent {
		shared[node] = true
	}
	for node := q.Node; node != nil && !shared[node]; node = node.Parent {
		branch = append(branch, jobs.FindQueue(e.Queues, node.Name))
	}
	return branch
}

// borrowedOf describes the first needed resource that every queue of a branch borrows, or returns "".
func borrowedOf(branch []*jobs.Queue, needs fit.Amounts) string {
	for _, name := range needs.Names() {
		within := func(q *jobs.Queue) bool { return fit.AmountsOf(q.Share.Borrowed)[name] == 0 }
		if len(branch) > 0 && !slices.ContainsFunc(branch, within) {
			return jobs.Brief(branch[0].Share.Borrowed, name) + " " + string(name)
		}
	}
	return ""
}

func entitlementOf(q *jobs.Queue) corev1.ResourceList { return q.Share.Entitlement }

func limitOf(q *jobs.Queue) corev1.ResourceList { return q.Share.Limit }

// firstAbove returns the first queue of a branch that more work would take above a bound, or nil.
func firstAbove(
	branch []*jobs.Queue,
	needs fit.Amounts,
	boundOf func(*jobs.Queue) corev1.ResourceList,
) (*jobs.Queue, corev1.ResourceName) {
	for _, q := range branch {
		used := fit.AmountsOf(q.Share.Used)
		bound := fit.AmountsOf(boundOf(q))
		for _, name := range bound.Names() {
			if needs[name] > 0 && used[name]+needs[name] > bound[name] {
				return q, name
			}
		}
	}
	return nil, ""
}

// shieldOf says what keeps the first queue of a branch from being reclaimed from, if its rules do.
func shieldOf(branch []*jobs.Queue) (shield, advice string) {
	for _, q := range branch {
		if q.Node.Unreclaimable {
			return q.Name + " has spec.reclaimable: false", "have the queue " + q.Name + " made reclaimable"
		}
	}
	if len(branch) == 0 || branch[0].Node.AllowsReclaim {
		return "", ""
	}
	return "does not allow reclaim", adviceToAllow(branch[0], true, branch[0].Node.AllowsPreempt)
}

// adviceToAllow gives the whole value, since a new annotation replaces what the queue has or inherits.
func adviceToAllow(q *jobs.Queue, reclaim, preempt bool) string {
	return "have " + queues.EvictAnnotation + "=" + jobs.EvictValue(reclaim, preempt) + " set on the queue " + q.Name
}
