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

var finalAfter = map[batchv1.JobConditionType]batchv1.JobConditionType{
	batchv1.JobFailureTarget:      batchv1.JobFailed,
	batchv1.JobSuccessCriteriaMet: batchv1.JobComplete,
}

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
	kept := shown != nil && shown.Type == first.Type && shown.Reason == first.Reason
	followed := final == nil || (final.Type == finalAfter[first.Type] && final.Reason == first.Reason)
	if !kept || !followed {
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
	overdue := j.Status.StartTime != nil && !j.suspended() && now.Sub(j.Status.StartTime.Time) >= deadline
	failedIndexes := len(j.failedIndexes)
	maxFailedIndexes := int(ptr.Deref(j.Spec.MaxFailedIndexes, math.MaxInt32))
	failsJob := func(m *member) bool { return m.everFailed && j.mayMatch(batchv1.PodFailurePolicyActionFailJob, m) }
	return map[string]bool{
		batchv1.JobReasonCompletionsReached:       j.done() >= needed,
		batchv1.JobReasonSuccessPolicy:            j.successPolicyMet(),
		batchv1.JobReasonBackoffLimitExceeded:     j.failed() > limit || (onFailure && restarts >= max(limit, 1)),
		batchv1.JobReasonDeadlineExceeded:         overdue,
		batchv1.JobReasonMaxFailedIndexesExceeded: failedIndexes > maxFailedIndexes,
		batchv1.JobReasonFailedIndexes:            failedIndexes > 0 && failedIndexes+len(j.completed) >= needed,
		batchv1.JobReasonPodFailurePolicy:         slices.ContainsFunc(j.pods, failsJob),
	}
}

func (j *jobLife) successPolicyMet() bool {
	return j.Spec.SuccessPolicy != nil && slices.ContainsFunc(j.Spec.SuccessPolicy.Rules, j.meets)
}

func (j *jobLife) meets(rule batchv1.SuccessPolicyRule) bool {
	among := j.completed
	if rule.SucceededIndexes != nil {
		among = parseIndexes(*rule.SucceededIndexes, min(j.completions(), maxIndexes))
	}
	have := 0
	for index := range among {
		if j.completed[index] {
			have++
		}
	}
	return have > 0 && have >= int(ptr.Deref(rule.SucceededCount, int32(len(among))))
}

// checkEnd checks promise 4.
func (j *jobLife) checkEnd() {
	if j.end != nil || j.condition(batchv1.JobComplete, batchv1.JobFailed) == nil {
		return
	}
	j.end = j.last
	for _, m := range those(j.current(), func(m *member) bool { return m.held() && !m.late }) {
		if m.afterVerdict && m.first.sentBefore(j.verdict) && j.listed[m.UID] == nil {
			m.late = true
			j.about(j.verdict, m.first, j.end)(LateCreate, "pod %s landed after its Job's verdict", m.Name)
		} else {
			j.about(m.first, m.last, j.end)(FinishedMeansFinished, "the Job ended while pod %s was held", m.Name)
		}
	}
}
