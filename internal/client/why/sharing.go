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

// shownBorrowers bounds the answer on a cluster of many teams.
const shownBorrowers = 3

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

// explainSetback gives what the job's status adds to its Gang's cause, such as an eviction of an earlier Gang.
func (e *explainer) explainSetback() {
	if rest, adds := strings.CutPrefix(e.state.Blocker.Message, e.Gang.Status.Message+"; "); adds {
		e.because("%s", rest)
	}
}

// mayHaveLent reports whether the gang waits for room while the gangs of another queue run.
func (f *Facts) mayHaveLent() bool {
	runsOthers := func(q *jobs.Queue) bool { return q.Running > 0 && q.Name != f.Gang.Spec.Queue }
	if !slices.ContainsFunc(f.Queues, runsOthers) {
		return false
	}
	// Borrowers can also fill the capability of a parent.
	reason := tracking.Reason(f.Gang.Status.Reason)
	return reason == tracking.NoRoom || reason == tracking.QueueLimit
}

// explainBorrowers names the queues that borrow what the gang is entitled to, and that nothing can be reclaimed from.
func (e *explainer) explainBorrowers() {
	own := jobs.FindQueue(e.Queues, e.Gang.Spec.Queue)
	if own == nil || own.Node == nil || !e.mayHaveLent() {
		return
	}
	needs := e.minimum()
	shown := 0
	for _, other := range e.Queues {
		if other == own || other.Running == 0 || other.Node == nil || shown == shownBorrowers {
			continue
		}
		ours := e.branchOf(own, other)
		theirs := e.branchOf(other, own)
		lent := borrowedOf(theirs, needs)
		shield, advice := shieldOf(theirs)
		if lent != "" && shield != "" && entitled(ours, needs) {
			shown++
			e.because("the queue %s borrows %s, and %s", other.Name, lent, shield)
			e.advise(advice)
		}
	}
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

// entitled reports whether every queue of a branch would stay within its entitlement.
func entitled(branch []*jobs.Queue, needs fit.Amounts) bool {
	for _, q := range branch {
		used := fit.AmountsOf(q.Share.Used)
		for name, entitlement := range fit.AmountsOf(q.Share.Entitlement) {
			if needs[name] > 0 && used[name]+needs[name] > entitlement {
				return false
			}
		}
	}
	return len(branch) > 0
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
	return "does not allow reclaim", "have " + queues.EvictAnnotation + "=reclaim set on the queue " + branch[0].Name
}
