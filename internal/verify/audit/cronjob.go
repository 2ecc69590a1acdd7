package audit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

// cronJobs is declared here too, since the auditor imports no kind.
var cronJobs = plan.Declare[volcano.CronJob](volcano.SchemeGroupVersion.WithKind("CronJob"), "cronjobs").
	Custom(volcano.AddToScheme)

// cronRules are those of one of Volcano's CronJobs.
type cronRules struct {
	*brood
	cron *volcano.CronJob
	// chosen has the scheduled jobs that have been listed as active, or have started.
	chosen map[types.UID]bool
}

func newCronRules(b *brood) parentRules { return &cronRules{brood: b, chosen: map[types.UID]bool{}} }

func (c *cronRules) observe(w *Write) {
	c.cron = w.Object.(*volcano.CronJob)
	for _, job := range those(c.jobs, c.lists) {
		c.started(job)
	}
}

func (c *cronRules) lists(job *childLife) bool {
	namesJob := func(ref corev1.ObjectReference) bool { return ref.UID == job.UID }
	return slices.ContainsFunc(c.cron.Status.Active, namesJob)
}

// started judges a job by the spec of the write that first lists it. That write is conditional, so no lag excuses it.
func (c *cronRules) started(job *childLife) {
	scheduled, err := time.Parse(time.RFC3339, job.Annotations[volcano.CronJobScheduledTimestampAnnotation])
	if c.chosen[job.UID] || err != nil {
		return
	}
	w := slices.MaxFunc([]*Write{c.last, job.last}, compareWrites)
	report := c.about(c.last, job.last)
	active := those(c.jobs, func(other *childLife) bool { return c.chosen[other.UID] && other.unfinished() })
	c.chosen[job.UID] = true
	spec := c.cron.Spec
	switch times := c.times(); {
	case ptr.Deref(spec.Suspend, false):
		report(NoSurplusPod, "job %s was scheduled while its CronJob was suspended", job.Name)
	case scheduled.After(w.At.Add(clockSkew)):
		report(NoSurplusPod, "job %s was scheduled before its time", job.Name)
	case times != nil && !times.Next(scheduled.Add(-time.Second)).Equal(scheduled):
		report(NoSurplusPod, "job %s is for a time that the schedule does not have", job.Name)
	case c.horizon(w).After(scheduled.Add(c.deadline() + time.Second)):
		report(NoSurplusPod, "job %s was scheduled after its starting deadline", job.Name)
	case len(active) > 0 && cmp.Or(spec.ConcurrencyPolicy, volcano.AllowConcurrent) != volcano.AllowConcurrent:
		report(NoSurplusPod, "job %s was scheduled beside %s, against the concurrency policy", job.Name, active[0].Name)
	}
}

// clockSkew is how far the controller's clock may be ahead of the auditor's.
const clockSkew = 5 * time.Second

// times is nil for a schedule that is invalid, or that is an interval and so has no fixed times.
func (c *cronRules) times() *cron.SpecSchedule {
	spec := c.cron.Spec
	parsed, _ := cron.ParseStandard("CRON_TZ=" + ptr.Deref(spec.TimeZone, "UTC") + " " + spec.Schedule)
	times, _ := parsed.(*cron.SpecSchedule)
	return times
}

func (c *cronRules) deadline() time.Duration {
	seconds := ptr.Deref(c.cron.Spec.StartingDeadlineSeconds, math.MaxInt32)
	return time.Duration(min(seconds, math.MaxInt32)) * time.Second
}

func (c *cronRules) settled(now time.Time) {
	spec := c.cron.Spec
	report := c.about(c.last)
	if active := those(c.jobs, (*childLife).unfinished); len(those(active, c.lists)) != len(active) ||
		len(c.cron.Status.Active) != len(active) {
		report(ItSettles, "the CronJob lists %d active jobs, and has %d", len(c.cron.Status.Active), len(active))
	}
	c.checkHistory(ptr.Deref(spec.SuccessfulJobsHistoryLimit, 3), volcano.Completed)
	c.checkHistory(ptr.Deref(spec.FailedJobsHistoryLimit, 1), volcano.Failed, volcano.Terminated)
	times := c.times()
	if times == nil || ptr.Deref(spec.Suspend, false) || c.givesCause() {
		return
	}
	owed := times.Next(cmp.Or(c.cron.Status.LastScheduleTime, &c.cron.CreationTimestamp).Time)
	if !owed.IsZero() && owed.Before(now.Add(-clockSkew)) {
		report(ItSaysWhy, "the CronJob has no job for %s, and gives no cause", owed.UTC().Format(time.RFC3339))
	}
}

func (c *cronRules) checkHistory(limit int32, phases ...volcano.JobPhase) {
	kept := those(c.jobs, func(job *childLife) bool { return job.owned() && job.endedAs(phases...) })
	if len(kept) > int(limit) {
		c.about(c.last)(ItSettles, "the CronJob keeps %d jobs that are %s, above its limit", len(kept), phases[0])
	}
}
