package volcanojob

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/volcanojob/plugins"
	"muster.dev/muster/internal/schedule/gang"
)

// pass is the working state of one decision about a job that has not finished.
type pass struct {
	snapshot plan.Snapshot
	// job has its defaults, and stored has not.
	job, stored *volcano.Job
	plugins     *plugins.Set
	ledger      ledger
	gang        *gang.Membership
	pods        []*corev1.Pod
	slots       []*slot
	byTask      map[string][]*slot

	events []plan.Event
	// deposits go before the ledger, confirmations before the status, and actions last.
	deposits, confirmations, actions []plan.Effect
	// waiting is why pods are missing, if the gang has nothing to do with it.
	waiting tracking.Blocker
	result  plan.Plan
}

func advance(s plan.Snapshot, job *volcano.Job) plan.Plan {
	p := &pass{snapshot: s, stored: job, job: WithDefaults(job), pods: ownedPods.Find(s.View, string(job.UID))}
	var err error
	if why := plan.Unreadable(job); why != "" {
		return p.refuse("Unreadable", why)
	}
	p.ledger, err = tracking.ReadLedger[ledger](job)
	if errors.Is(err, tracking.ErrNoLedger) {
		p.ledger = rebuild(job, p.pods)
	} else if err != nil {
		return p.refuse("UnknownLedgerVersion", err.Error())
	}
	before := tracking.EncodeLedger(job, p.ledger)
	p.gang = gang.Join(s, job, &p.ledger.Ticket)
	p.plugins = plugins.Of(p.job)
	p.checkSpec()
	p.findSlots()
	p.react(p.recordOutcomes())
	p.judge()
	p.act()
	if after := tracking.EncodeLedger(job, p.ledger); after != before {
		p.result.Then(p.deposits...)
		p.result.Then(tracking.StoreLedger(plan.VolcanoJobs.Resource, job, after).Announcing(p.events...))
		return p.result
	}
	status := p.status()
	p.result.Then(p.confirmations...)
	p.writeStatus(status)
	p.result.Then(p.actions...)
	return p.result
}

// refuse reports why the job cannot be run, and does nothing else.
func (p *pass) refuse(reason, message string) plan.Plan {
	status := *p.stored.Status.DeepCopy()
	status.State.Reason = reason
	status.State.Message = message
	p.writeStatus(status)
	return p.result
}

func (p *pass) writeStatus(status volcano.JobStatus) {
	old := p.stored.Status
	// That a new job is pending can wait for the first write with more to say.
	justBegun := old.State.Phase == "" && status.State.Phase == volcano.Pending && status.State.Reason == ""
	if equality.Semantic.DeepEqual(status, old) ||
		(justBegun && len(p.actions) > 0 && len(p.snapshot.FailedEffects) == 0) {
		return
	}
	edited := *p.stored
	edited.Status = status
	write := plan.VolcanoJobs.WriteStatus(&edited)
	if old.State.Phase == "" {
		for _, gap := range Gaps(p.job) {
			write = write.Announcing(plan.Warning(p.stored, "NotHonoured", gap.String()))
		}
	}
	p.result.Then(write)
	p.result.Unhurried = len(p.actions) == 0 && (justBegun || equality.Semantic.DeepEqual(status.State, old.State))
}

// checkSpec fails an invalid job. Only the API server can tell whether a pod template is.
func (p *pass) checkSpec() {
	if p.ledger.Verdict != nil {
		return
	}
	if errs := Validate(p.job); len(errs) > 0 {
		p.conclude(volcano.Failed, "InvalidSpec", errs[:min(len(errs), 5)].ToAggregate().Error())
	} else if i := slices.IndexFunc(p.snapshot.FailedEffects, func(s plan.FailedEffect) bool { return s.Invalid && s.Verb == plan.Create }); i >= 0 {
		p.conclude(volcano.Failed, "InvalidSpec", p.snapshot.FailedEffects[i].Message)
	}
}
