package batchjob

import (
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"muster.dev/muster/internal/core/tracking"
)

// Blocked is the condition of a Job that cannot make progress, with the cause. It is removed
// when the cause is gone, so a finished Job has only the conditions of batch/v1.
const Blocked batchv1.JobConditionType = "Blocked"

func trueCondition(status *batchv1.JobStatus, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	for i, c := range status.Conditions {
		if c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return &status.Conditions[i]
		}
	}
	return nil
}

func finished(status *batchv1.JobStatus) bool {
	return trueCondition(status, batchv1.JobComplete) != nil || trueCondition(status, batchv1.JobFailed) != nil
}

func (p *pass) setCondition(
	conditionType batchv1.JobConditionType,
	value corev1.ConditionStatus,
	reason, message string,
) {
	condition := batchv1.JobCondition{
		Type:               conditionType,
		Status:             value,
		Reason:             reason,
		Message:            message,
		LastProbeTime:      p.Timestamp(),
		LastTransitionTime: p.Timestamp(),
	}
	i := slices.IndexFunc(p.status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == conditionType })
	if i < 0 {
		p.status.Conditions = append(p.status.Conditions, condition)
		return
	}
	if old := p.status.Conditions[i]; old.Status == value {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	p.status.Conditions[i] = condition
}

// shownBlocker returns the cause in the stored status.
func (p *pass) shownBlocker() tracking.Blocker {
	shown := trueCondition(&p.job.Status, Blocked)
	if shown == nil {
		return tracking.Blocker{}
	}
	return tracking.Blocker{Reason: tracking.Reason(shown.Reason), Message: shown.Message}
}

// showBlocker sets the condition Blocked, or removes it if nothing blocks the Job.
func (p *pass) showBlocker(blocker tracking.Blocker) {
	if blocker.Message == "" || finished(p.status) {
		isBlocked := func(c batchv1.JobCondition) bool { return c.Type == Blocked }
		p.status.Conditions = slices.DeleteFunc(p.status.Conditions, isBlocked)
	} else if blocker != p.shownBlocker() {
		p.setCondition(Blocked, corev1.ConditionTrue, string(blocker.Reason), blocker.Message)
	}
}

// summarise fills in the rest of the status. The pod counts are of pods that exist, and
// never run ahead of this pass's own creates and deletes.
func (p *pass) summarise() {
	var active, ready, terminating int32
	for _, m := range p.members {
		if m.adopting {
			continue
		}
		if tracking.Terminating(m.pod) {
			terminating++
		}
		if tracking.Active(m.pod) {
			active++
		}
		if tracking.Active(m.pod) && tracking.Ready(m.pod) {
			ready++
		}
	}
	p.status.Active = active
	p.status.Ready = &ready
	p.status.Terminating = &terminating
	p.summariseIndexes()
	p.showBlocker(p.blocker())
}

func (p *pass) summariseIndexes() {
	if !p.spec.indexed() {
		return
	}
	p.status.CompletedIndexes = p.completed.String()
	// The API server lets the counter fall only while completions equals parallelism.
	if count := int32(p.completed.Len()); count > p.status.Succeeded || p.spec.completions() == p.spec.parallelism() {
		p.status.Succeeded = count
	}
	if p.spec.limitsPerIndex() {
		p.status.FailedIndexes = new(p.failed.String())
	}
}

// onlyProgressDiffers reports whether a write would do no more than update the numbers of a Job that is at work.
func onlyProgressDiffers(stored, edited *batchv1.Job) bool {
	status := edited.Status
	status.Active = stored.Status.Active
	status.Ready = stored.Status.Ready
	status.Terminating = stored.Status.Terminating
	status.Succeeded = stored.Status.Succeeded
	status.Failed = stored.Status.Failed
	status.UncountedTerminatedPods = stored.Status.UncountedTerminatedPods
	return edited.Status.Active > 0 && maps.Equal(stored.Annotations, edited.Annotations) &&
		equality.Semantic.DeepEqual(status, stored.Status)
}
