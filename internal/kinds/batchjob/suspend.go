package batchjob

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
)

// startClock sets the start time, afresh on a resume. It runs before the Job is judged,
// so that time spent suspended never counts against the deadline.
func (p *pass) startClock() {
	if p.spec.suspended() {
		return
	}
	if trueCondition(p.status, batchv1.JobSuspended) != nil && storedVerdict(p.status) == nil {
		p.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		p.Announce(plan.Normal(p.job, "Resumed", "Job resumed"))
		p.status.StartTime = nil
	}
	if p.status.StartTime == nil {
		p.status.StartTime = new(p.Timestamp())
	}
	if p.untouched() && p.job.Status.StartTime == nil {
		p.backdateStart()
	}
}

// applySuspension clears the start time too: before Kubernetes 1.36, only that lets the template be edited.
func (p *pass) applySuspension() {
	if p.spec.suspended() && trueCondition(p.status, batchv1.JobSuspended) == nil {
		p.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		p.Announce(plan.Normal(p.job, "Suspended", "Job suspended"))
		p.status.StartTime = nil
	}
}
