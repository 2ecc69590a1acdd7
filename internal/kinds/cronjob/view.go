package cronjob

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/volcanojob"
	"muster.dev/muster/internal/kinds/workload"
)

// cronView is how the commands show and change a CronJob.
type cronView struct{ workload.Basic }

// sampleJob has a name as long as those of the real jobs.
func sampleJob(c *volcano.CronJob) *volcano.Job {
	metadata := metav1.ObjectMeta{Namespace: c.Namespace, Name: workload.NameOrSample(c) + "-00000000"}
	return &volcano.Job{ObjectMeta: metadata, Spec: c.Spec.JobTemplate.Spec}
}

func (cronView) Queue(obj plan.Object) string {
	return volcanojob.Definition.Job.Queue(sampleJob(obj.(*volcano.CronJob)))
}

func (cronView) Problems(obj plan.Object) []workload.Problem {
	c := obj.(*volcano.CronJob)
	_, problems := scheduleOf(c)
	for _, problem := range volcanojob.Definition.Job.Problems(sampleJob(c)) {
		problem.Field = "spec.jobTemplate." + problem.Field
		problems = append(problems, problem)
	}
	return problems
}

func (cronView) Suspend(_ plan.Object, suspend bool) (workload.Request, error) {
	return workload.Request{Spec: plan.Fields{"suspend": suspend}}, nil
}

// State is never that of a job which waits, since the CronJob's age is not that of any wait.
func (cronView) State(obj plan.Object) workload.State {
	c := obj.(*volcano.CronJob)
	state := workload.State{
		Phase:     string(workload.Scheduled),
		Active:    len(c.Status.Active),
		Uncounted: true,
		Suspended: ptr.Deref(c.Spec.Suspend, false),
		Blocker:   decision.CauseOf(c),
	}
	zone := ptr.Deref(c.Spec.TimeZone, "UTC")
	state.Passing.Message = fmt.Sprintf("it runs on the schedule %.100q, in %.64s", c.Spec.Schedule, zone)
	invalid := state.Blocker.Reason == tracking.InvalidSpec || state.Blocker.Reason == tracking.Unreadable
	switch {
	case state.Suspended:
		state.Blocker = tracking.Blocker{Message: "it is suspended (spec.suspend is true), and starts no more jobs"}
	case state.Active == 0 && invalid:
		state.Rest = workload.Invalid
	case state.Active == 0:
		state.Rest = workload.Scheduled
	}
	return state
}

func nextRun(obj plan.Object, now time.Time) time.Time {
	c := obj.(*volcano.CronJob)
	schedule, problems := scheduleOf(c)
	if len(problems) > 0 || ptr.Deref(c.Spec.Suspend, false) {
		return time.Time{}
	}
	due, next := schedule.around(lastRun(c, &c.Status), now)
	if !expiryOf(c, due).After(now) {
		return next
	}
	return cmp.Or(due, next)
}
