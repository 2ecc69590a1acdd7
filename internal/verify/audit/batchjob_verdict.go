package audit

import (
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

var interim = []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet}

// checkVerdict checks promise 3, and that a new verdict has grounds.
func (j *jobLife) checkVerdict() {
	shown := j.condition(interim...)
	if j.verdict == nil {
		if shown == nil {
			return
		}
		j.verdict = j.last
		if !j.grounds(j.last.At)[shown.Reason] {
			j.about(j.last)(VerdictsStand, "nothing justifies the verdict %s", shown.Reason)
		}
	}
	first := trueCondition(j.verdict.Object.(*batchv1.Job), interim...)
	final := j.condition(batchv1.JobComplete, batchv1.JobFailed)
	if shown == nil || shown.Type != first.Type || shown.Reason != first.Reason ||
		(final != nil && (final.Reason != first.Reason || (final.Type == batchv1.JobFailed) != (first.Type == batchv1.JobFailureTarget))) {
		j.about(j.verdict, j.last)(VerdictsStand, "the verdict %s was changed", first.Reason)
	}
}

// grounds returns the reasons for which the Job could end now.
func (j *jobLife) grounds(now time.Time) map[string]bool {
	limit := int(ptr.Deref(j.Spec.BackoffLimit, 6))
	restarts := 0
	for _, m := range j.pods {
		for _, c := range m.containers() {
			restarts += int(c.RestartCount)
		}
	}
	needed := int(ptr.Deref(j.Spec.Completions, 1))
	deadline := time.Duration(min(ptr.Deref(j.Spec.ActiveDeadlineSeconds, math.MaxInt32), math.MaxInt32)) * time.Second
	onFailure := j.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	return map[string]bool{
		batchv1.JobReasonCompletionsReached:   j.succeeded() >= needed,
		batchv1.JobReasonSuccessPolicy:        j.successPolicyMet(),
		batchv1.JobReasonBackoffLimitExceeded: j.failed() > limit || (onFailure && restarts >= max(limit, 1)),
		batchv1.JobReasonDeadlineExceeded: j.Status.StartTime != nil && !j.suspended() &&
			now.Sub(j.Status.StartTime.Time) >= deadline,
		batchv1.JobReasonMaxFailedIndexesExceeded: len(
			j.failedIndexes,
		) > int(
			ptr.Deref(j.Spec.MaxFailedIndexes, math.MaxInt32),
		),
		batchv1.JobReasonFailedIndexes: len(j.failedIndexes) > 0 &&
			len(j.failedIndexes)+len(j.completed) >= needed,
		batchv1.JobReasonPodFailurePolicy: slices.ContainsFunc(j.pods, func(m *member) bool {
			return m.everFailed && j.mayMatch(batchv1.PodFailurePolicyActionFailJob, m)
		}),
	}
}

func (j *jobLife) successPolicyMet() bool {
	return slices.ContainsFunc(
		ptr.Deref(j.Spec.SuccessPolicy, batchv1.SuccessPolicy{}).Rules,
		func(rule batchv1.SuccessPolicyRule) bool {
			among := j.completed
			have := 0
			if rule.SucceededIndexes != nil {
				among = parseIndexes(*rule.SucceededIndexes, min(j.completions(), maxIndexes))
			}
			for index := range among {
				if j.completed[index] {
					have++
				}
			}
			return have > 0 && have >= int(ptr.Deref(rule.SucceededCount, int32(len(among))))
		},
	)
}

// checkEnd checks promise 4.
func (j *jobLife) checkEnd() {
	if j.end != nil || j.condition(batchv1.JobComplete, batchv1.JobFailed) == nil {
		return
	}
	j.end = j.last
	for _, m := range j.current() {
		switch {
		case m.late, !m.held():
		case m.afterVerdict && j.listed[m.UID] == nil:
			m.late = true
			j.about(j.verdict, m.first, j.end)(LateCreate, "pod %s landed after its Job's verdict", m.Name)
		default:
			j.about(m.first, m.last, j.end)(FinishedMeansFinished, "the Job ended while pod %s was held", m.Name)
		}
	}
}
