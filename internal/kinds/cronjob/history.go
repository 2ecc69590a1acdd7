package cronjob

import (
	"slices"

	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/child"
)

// These are the defaults of the CRD.
const (
	keptSuccesses = 3
	keptFailures  = 1
)

// trimHistory deletes the oldest finished jobs beyond the limits, and leaves the others to their time to live.
func (p *pass) trimHistory() {
	spec := p.cron.Spec
	p.keep(ptr.Deref(spec.SuccessfulJobsHistoryLimit, keptSuccesses), volcano.Completed)
	p.keep(ptr.Deref(spec.FailedJobsHistoryLimit, keptFailures), volcano.Failed, volcano.Terminated)
}

func (p *pass) keep(limit int32, phases ...volcano.JobPhase) {
	finished := slices.DeleteFunc(slices.Clone(p.jobs), func(job *volcano.Job) bool {
		return !slices.Contains(phases, job.Status.State.Phase) || job.DeletionTimestamp != nil
	})
	slices.SortStableFunc(finished, func(a, b *volcano.Job) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	for i, job := range finished {
		if len(finished)-i > int(limit) {
			p.delete(job)
		} else if child.Kept(job) {
			p.Act(child.LetExpire(job))
		}
	}
}
