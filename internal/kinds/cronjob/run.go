package cronjob

import (
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
)

const (
	// missed means that the latest run could not start before its deadline.
	missed tracking.Reason = "MissedSchedule"
	// stillActive means that the policy Forbid holds a run back.
	stillActive tracking.Reason = "JobAlreadyActive"
)

// runDue takes the latest scheduled time a step towards its job. Earlier times that were missed get none.
func (p *pass) runDue() {
	schedule, problems := scheduleOf(p.cron)
	if len(problems) > 0 {
		p.Waiting = tracking.Blocker{Reason: tracking.InvalidSpec, Message: problems[0].String()}
		return
	}
	if ptr.Deref(p.cron.Spec.Suspend, false) {
		return
	}
	due, next := schedule.around(lastRun(p.cron, p.status), p.Now)
	p.WakeAt(next)
	if due.IsZero() {
		return
	}
	run := "the run of " + due.Format(time.RFC3339)
	expiry := expiryOf(p.cron, due)
	p.WakeAt(expiry)
	switch {
	case p.Reached(expiry):
		p.Waiting = tracking.Blocker{Reason: missed, Message: run + " was skipped, since its starting deadline passed"}
	case p.cron.Spec.ConcurrencyPolicy == volcano.ForbidConcurrent && len(p.status.Active) > 0:
		message := fmt.Sprintf("%s waits until the job %s has finished", run, p.status.Active[0].Name)
		p.Waiting = tracking.Blocker{Reason: stillActive, Message: message}
	default:
		p.run(due)
	}
}

// expiryOf is the first second in which it is too late to start a run. Without a deadline, it is decades away.
func expiryOf(c *volcano.CronJob, due time.Time) time.Time {
	seconds := min(max(ptr.Deref(c.Spec.StartingDeadlineSeconds, math.MaxInt32), 0), math.MaxInt32)
	return due.Add(time.Duration(seconds+1) * time.Second)
}

// run creates the new job before it replaces any, so that a create which is refused stops no work.
func (p *pass) run(due time.Time) {
	name := fmt.Sprintf("%s-%d", p.cron.Name, due.Unix()/60)
	job := plan.VolcanoJobs.Get(p.View, p.Sibling(name))
	switch {
	case job == nil:
		p.Act(child.Create(p.cron, p.newJob(name, due)))
	case !metav1.IsControlledBy(job, p.cron) || job.DeletionTimestamp != nil:
		p.AwaitName("another job has the name " + name)
	case !child.Withheld(job):
		p.noteRun(due)
	case p.cron.Spec.ConcurrencyPolicy == volcano.ReplaceConcurrent && len(p.status.Active) > 0:
		p.successor = job
		p.deleteActive()
	default:
		p.noteRun(due)
		p.noteActive(job)
	}
}

func (p *pass) newJob(name string, due time.Time) *volcano.Job {
	job := child.New(owner, p.cron, name, p.cron.Spec.JobTemplate)
	job.Annotations[volcano.CronJobScheduledTimestampAnnotation] = due.Format(time.RFC3339)
	return job
}

func (p *pass) deleteActive() {
	for _, job := range p.jobs {
		if p.isActive(job) {
			p.delete(job)
		}
	}
}

func (p *pass) delete(job *volcano.Job) {
	p.Act(plan.VolcanoJobs.Delete(job).Announcing(plan.Normal(p.cron, "SuccessfulDelete", "Deleted job "+job.Name)))
}

// settleWithheld starts the jobs that the status lists, and discards those for which it is too late.
func (p *pass) settleWithheld() {
	for _, job := range p.jobs {
		if !child.Withheld(job) || job.DeletionTimestamp != nil || job == p.successor {
			continue
		}
		if !p.isActive(job) {
			p.Act(child.Discard(job))
		} else if p.successor == nil {
			p.Act(child.Start(p.cron, job))
		}
	}
}
