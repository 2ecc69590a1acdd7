package cronjob

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/volcanojob"
)

// takeStock brings the status up to date with the jobs. Volcano or a user may have made some of them.
func (p *pass) takeStock() {
	listed := p.status.Active
	p.status.Active = nil
	for _, ref := range listed {
		i := slices.IndexFunc(p.jobs, func(job *volcano.Job) bool { return job.UID == ref.UID })
		if i >= 0 && unfinished(p.jobs[i]) {
			p.status.Active = append(p.status.Active, ref)
		} else if i < 0 && ref.Name != "" {
			p.Require(child.ConfirmGone(p.View, p.Sibling(ref.Name)))
		}
	}
	for _, job := range p.jobs {
		if !child.Withheld(job) {
			p.noteStarted(job)
		}
	}
}

func unfinished(job *volcano.Job) bool {
	return !volcanojob.Final(job.Status.State.Phase) && job.DeletionTimestamp == nil
}

func (p *pass) noteStarted(job *volcano.Job) {
	if unfinished(job) && !p.isActive(job) {
		p.noteActive(job)
	}
	if state := job.Status.State; state.Phase == volcano.Completed {
		p.status.LastSuccessfulTime = later(p.status.LastSuccessfulTime, state.LastTransitionTime.Time)
	}
	// Anyone may have edited the annotation, and a time in the future would stop the schedule.
	scheduled, err := time.Parse(time.RFC3339, job.Annotations[volcano.CronJobScheduledTimestampAnnotation])
	if err == nil && p.Reached(scheduled) {
		p.noteRun(scheduled)
	}
}

func (p *pass) noteRun(scheduled time.Time) {
	p.status.LastScheduleTime = later(p.status.LastScheduleTime, scheduled)
}

// later takes a stored time that may be nil, and keeps to the whole seconds that the server stores.
func later(stored *metav1.Time, t time.Time) *metav1.Time {
	t = t.Truncate(time.Second)
	if t.IsZero() || (stored != nil && !stored.Time.Before(t)) {
		return stored
	}
	return new(metav1.NewTime(t))
}

func (p *pass) isActive(job *volcano.Job) bool {
	return slices.ContainsFunc(p.status.Active, func(ref corev1.ObjectReference) bool { return ref.UID == job.UID })
}

func (p *pass) noteActive(job *volcano.Job) {
	p.status.Active = append(p.status.Active, corev1.ObjectReference{
		APIVersion: plan.VolcanoJobs.GroupVersion().String(),
		Kind:       plan.VolcanoJobs.Kind,
		Namespace:  job.Namespace,
		Name:       job.Name,
		UID:        job.UID,
	})
}
