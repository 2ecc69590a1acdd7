package audit

import (
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

func uncounted(job *batchv1.Job) batchv1.UncountedTerminatedPods {
	return ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
}

func (j *jobLife) succeeded() int { return int(j.Status.Succeeded) + len(uncounted(j.Job).Succeeded) }

// done leaves out the indexes that a scale-down has cut off. The API may forbid taking those out of status.succeeded.
func (j *jobLife) done() int {
	if j.indexed() {
		return len(j.completed)
	}
	return j.succeeded()
}

func (j *jobLife) failed() int { return int(j.Status.Failed) + len(uncounted(j.Job).Failed) }

func without(all, some []types.UID) []types.UID {
	return those(all, func(uid types.UID) bool { return !slices.Contains(some, uid) })
}

// checkCounts checks the first half of promise 2: nothing is counted twice, or for what it was not.
func (j *jobLife) checkCounts(before *batchv1.Job, previous *Write) {
	was := uncounted(before)
	is := uncounted(j.Job)
	failing := j.condition(batchv1.JobFailureTarget) != nil
	for _, uid := range without(is.Succeeded, was.Succeeded) {
		j.checkListed(uid, "succeeded", func(m *member) bool { return m.everSucceeded })
	}
	for _, uid := range without(is.Failed, was.Failed) {
		j.checkListed(uid, "failed", func(m *member) bool { return m.everFailed || m.deleted() || failing })
		// A Job that fails counts all its pods as failed, and has no retry left to lose.
		if m := j.byUID[uid]; m != nil && j.costsNothing(uid) && !failing {
			j.about(m.last, j.last)(EvictionsPayOff, "pod %s was evicted, and was counted as failed", m.Name)
		}
	}
	rise := int(j.Status.Failed - before.Status.Failed)
	if pods := len(without(was.Failed, is.Failed)); rise != pods {
		j.about(previous, j.last)(ExactCounts, "failed rose by %d for %d recorded pods", rise, pods)
	}
	if j.indexed() {
		j.checkIndexes(before, previous)
		return
	}
	rise = int(j.Status.Succeeded - before.Status.Succeeded)
	if pods := len(without(was.Succeeded, is.Succeeded)); rise != pods {
		j.about(previous, j.last)(ExactCounts, "succeeded rose by %d for %d recorded pods", rise, pods)
	}
}

func (j *jobLife) checkListed(uid types.UID, as string, deserves func(*member) bool) {
	switch m := j.byUID[uid]; {
	case m == nil:
		j.about(j.last)(ExactCounts, "%s was counted as %s, and is no pod of the Job", uid, as)
	case j.listed[uid] != nil && !m.guest:
		j.about(j.listed[uid], j.last)(ExactCounts, "pod %s was counted twice", m.Name)
	case m.late:
		j.about(m.first, j.last)(ExactCounts, "pod %s came from a late create, and was counted", m.Name)
	case !deserves(m):
		j.about(m.last, j.last)(ExactCounts, "pod %s was counted as %s, and had not", m.Name, as)
	}
	j.listed[uid] = j.last
}

func (j *jobLife) checkIndexes(before *batchv1.Job, previous *Write) {
	if j.Status.CompletedIndexes != before.Status.CompletedIndexes {
		j.checkCompleted(previous)
	}
	// The API server may keep the count from falling when the Job shrinks.
	rose := j.Status.Succeeded > before.Status.Succeeded
	if int(j.Status.Succeeded) < len(j.completed) || (int(j.Status.Succeeded) > len(j.completed) && rose) {
		j.about(j.last)(ExactCounts, "succeeded is %d for %d completed indexes", j.Status.Succeeded, len(j.completed))
	}
	if j.Spec.BackoffLimitPerIndex == nil {
		return
	}
	earlier := j.failedIndexes
	j.failedIndexes = parseIndexes(ptr.Deref(j.Status.FailedIndexes, ""), maxIndexes)
	for _, index := range slices.Sorted(maps.Keys(j.failedIndexes)) {
		if !earlier[index] {
			j.checkFailedIndex(index)
		}
	}
	for _, uid := range without(uncounted(j.Job).Failed, uncounted(before).Failed) {
		if m := j.byUID[uid]; m != nil {
			j.checkRetries(m)
		}
	}
}

// maxIndexes bounds what an edited history can make the auditor expand.
const maxIndexes = 1 << 22

func (j *jobLife) checkCompleted(previous *Write) {
	earlier := j.completed
	j.completed = parseIndexes(j.Status.CompletedIndexes, maxIndexes)
	var unearned, lost []int
	for index := range j.completed {
		if !earlier[index] &&
			!slices.ContainsFunc(j.byIndex[index], func(m *member) bool { return m.everSucceeded && !m.late }) {
			unearned = append(unearned, index)
		}
	}
	for index := range earlier {
		if !j.completed[index] && index < j.completions() {
			lost = append(lost, index)
		}
	}
	if len(unearned) > 0 {
		j.about(j.last)(ExactCounts, "index %d was completed, and no pod of it had succeeded", slices.Min(unearned))
	}
	if len(lost) > 0 {
		j.about(previous, j.last)(ExactCounts, "index %d is no longer completed", slices.Min(lost))
	}
}

func (j *jobLife) checkFailedIndex(index int) {
	failures := those(j.byIndex[index], func(m *member) bool {
		return (m.everFailed || m.deleted()) && (!j.costsNothing(m.UID) || j.listed[m.UID] != nil)
	})
	byRule := slices.ContainsFunc(failures, func(m *member) bool {
		return j.mayMatch(batchv1.PodFailurePolicyActionFailIndex, m)
	})
	switch {
	case j.completed[index]:
		j.about(j.last)(ExactCounts, "index %d was failed, and is completed", index)
	case len(failures) <= int(*j.Spec.BackoffLimitPerIndex) && !byRule && !j.hadGuest(index):
		j.about(j.last)(ExactCounts, "index %d was failed after only %d failures", index, len(failures))
	}
}

func (j *jobLife) checkRetries(m *member) {
	counted := those(j.byIndex[m.index], func(other *member) bool {
		return j.listed[other.UID] != nil && !j.dropped(other)
	})
	limit := int(*j.Spec.BackoffLimitPerIndex)
	if len(counted) > limit+1 && !j.hadGuest(m.index) {
		report := j.about(j.listed[counted[0].UID], m.first, j.last)
		report(
			ExactCounts,
			"index %d has failed %d times, and may be retried only %d times",
			m.index,
			len(counted),
			limit,
		)
	}
}

// checkRelease checks the second half of promise 2: a pod that the API counts is recorded before it is let go.
func (j *jobLife) checkRelease(m *member) {
	if j.listed[m.UID] != nil || !j.mustList(m) {
		return
	}
	if m.ownEnd != nil {
		report := j.about(m.ownEnd, j.last, m.last)
		report(ExactCounts, "pod %s ended by itself, and was released without being counted", m.Name)
	} else if !j.mayStop(m) && j.condition(batchv1.JobSuccessCriteriaMet) == nil {
		j.about(j.last, m.last)(ExactCounts, "pod %s was released without being counted", m.Name)
	}
}

// mustList reports whether the pod's end belongs in uncountedTerminatedPods.
func (j *jobLife) mustList(m *member) bool {
	forgiven := (j.costsNothing(m.UID) || j.roundEnded(m)) && !m.won()
	if m.afterVerdict || m.guest || forgiven || j.mayMatch(batchv1.PodFailurePolicyActionIgnore, m) {
		return false
	}
	recordedAsIndex := m.everSucceeded && (j.completed[m.index] || j.failedIndexes[m.index])
	return !j.indexed() || (!j.dropped(m) && !recordedAsIndex)
}

// mayMatch reports whether any rule with the action fits the pod, whatever rules come before it.
func (j *jobLife) mayMatch(action batchv1.PodFailurePolicyAction, m *member) bool {
	rules := ptr.Deref(j.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules
	return slices.ContainsFunc(rules, func(rule batchv1.PodFailurePolicyRule) bool {
		return rule.Action == action && (fitsExitCodes(rule.OnExitCodes, m) || fitsConditions(rule.OnPodConditions, m))
	})
}

func fitsExitCodes(want *batchv1.PodFailurePolicyOnExitCodesRequirement, m *member) bool {
	return want != nil && slices.ContainsFunc(m.containers(), func(c corev1.ContainerStatus) bool {
		code := ptr.Deref(c.State.Terminated, corev1.ContainerStateTerminated{}).ExitCode
		return code != 0 && ptr.Deref(want.ContainerName, c.Name) == c.Name &&
			slices.Contains(want.Values, code) != (want.Operator == "NotIn")
	})
}

func fitsConditions(patterns []batchv1.PodFailurePolicyOnPodConditionsPattern, m *member) bool {
	return slices.ContainsFunc(patterns, func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
		return slices.ContainsFunc(m.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == pattern.Type && c.Status == pattern.Status
		})
	})
}
