package audit

import (
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// longestBackOff is how long a Job may rest after a failure.
const longestBackOff = 10*time.Minute + time.Second

func (b *batchJobs) settled(now time.Time) {
	for _, j := range b.inOrder {
		j.checkLetGo()
		if j.end == nil && !j.leaving() {
			j.checkWaiting(now)
		}
	}
}

// checkLetGo checks that a pod is held only while its Job waits for it to end.
func (j *jobLife) checkLetGo() {
	for _, m := range those(j.pods, func(m *member) bool { return !m.left }) {
		switch {
		case m.held() && (j.end != nil || j.leaving() || (m.ended() && !j.mayKeep(m))):
			j.about(j.last, m.last)(ItSettles, "pod %s stays held", m.Name)
		case m.active() && !j.leaving() && (m.late || j.verdict != nil):
			j.about(j.last, m.last)(ItSettles, "pod %s keeps running", m.Name)
		}
	}
}

// mayKeep allows for the built-in controller, which stores an index's retry count on its last failed pod.
func (j *jobLife) mayKeep(m *member) bool {
	return j.Spec.ManagedBy == nil && j.Spec.BackoffLimitPerIndex != nil && m.everFailed
}

func (j *jobLife) checkWaiting(now time.Time) {
	active := those(j.current(), (*member).active)
	if slices.ContainsFunc(j.current(), (*member).terminating) {
		return
	}
	anyGated := slices.ContainsFunc(active, func(m *member) bool { return gated(m.Pod) })
	report := j.about(j.last)
	switch want := j.wanted(len(active)); {
	case j.verdict != nil:
		report(ItSettles, "the Job has its verdict and does not end")
	case j.overdue(now, active) != "":
		report(ItSettles, "the Job should have ended with %s", j.overdue(now, active))
	case int(j.Status.Active) != len(active):
		report(ItSettles, "the status shows %d active pods, and there are %d", j.Status.Active, len(active))
	case len(active) > want:
		report(ItSettles, "the Job has %d active pods, and wants %d", len(active), want)
	case j.suspended() && j.condition(batchv1.JobSuspended) == nil:
		report(ItSaysWhy, "the Job is suspended, and its status does not say so")
	case len(active) < want && j.condition("Blocked") == nil && !j.backingOff(now):
		report(ItSaysWhy, "the Job has %d of %d pods, and its status gives no cause", len(active), want)
	case len(active) == want && j.condition("Blocked") != nil && !anyGated:
		report(ItSaysWhy, "the Job has all its pods, and its status says that it is blocked")
	}
}

func (j *jobLife) wanted(active int) int {
	switch {
	case j.suspended():
		return 0
	case j.Spec.Completions == nil && j.succeeded() > 0:
		return active
	default:
		return max(0, min(j.parallelism(), j.completions()-j.done()-len(j.failedIndexes)))
	}
}

// overdue returns a reason for which the Job must end, if there is one.
func (j *jobLife) overdue(now time.Time, active []*member) string {
	grounds := j.grounds(now)
	// These grounds are wider than the rule: they count restarts of ended pods, and rules that come too late.
	delete(grounds, batchv1.JobReasonPodFailurePolicy)
	if j.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure {
		delete(grounds, batchv1.JobReasonBackoffLimitExceeded)
	}
	if len(active) > 0 {
		delete(grounds, batchv1.JobReasonCompletionsReached)
	}
	for _, reason := range slices.Sorted(maps.Keys(grounds)) {
		if grounds[reason] {
			return reason
		}
	}
	return ""
}

func (j *jobLife) backingOff(now time.Time) bool {
	return slices.ContainsFunc(j.pods, func(m *member) bool {
		return (m.everFailed || m.deleted()) && now.Sub(m.last.At) < longestBackOff
	})
}
