// Package cronjob runs Volcano's CronJobs.
//
// The status is all the state there is. One write to it advances lastScheduleTime and lists the new job as active,
// and only a job that is listed so may start. That write is conditional, so it also upholds suspend and the
// concurrency policy.
package cronjob

import (
	"k8s.io/apimachinery/pkg/api/equality"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/decision"
)

var owner = tracking.NewOwner(CronJobs.Resource)

// Kind is the reconciler of Volcano's CronJobs.
type Kind struct{}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "volcano-cronjob" }

// Watches implements plan.Reconciler.
func (Kind) Watches() []plan.Watch {
	return []plan.Watch{CronJobs.Watch(decision.Itself[*volcano.CronJob]), child.Watch(owner)}
}

// pass is the working state of one decision.
type pass struct {
	decision.Pass
	cron *volcano.CronJob
	// status is what the CronJob will store.
	status *volcano.CronJobStatus
	jobs   []*volcano.Job
	// successor is the withheld job that starts once those which it replaces are gone, if there is one.
	successor *volcano.Job
}

// Decide implements plan.Reconciler.
func (Kind) Decide(s plan.Snapshot) plan.Plan {
	cron := CronJobs.Get(s.View, s.Key)
	if cron == nil || cron.DeletionTimestamp != nil {
		return plan.Plan{}
	}
	p := &pass{Pass: decision.Pass{Snapshot: s}, cron: cron, status: cron.Status.DeepCopy()}
	p.jobs = child.Of(s.View, cron)
	if why := plan.Unreadable(cron); why != "" {
		p.Waiting = tracking.Blocker{Reason: tracking.Unreadable, Message: why}
		return p.PlanForParent(CronJobs.Resource, cron)
	}
	p.takeStock()
	p.runDue()
	p.settleWithheld()
	p.trimHistory()
	return p.PlanForParent(CronJobs.Resource, cron, p.guard()...)
}

func (p *pass) guard() []plan.Effect {
	if equality.Semantic.DeepEqual(p.status, &p.cron.Status) {
		return p.ConfirmBeforeActions(CronJobs.Resource, p.cron)
	}
	edited := *p.cron
	edited.Status = *p.status
	return []plan.Effect{CronJobs.WriteStatus(&edited)}
}
