package volcanojob

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/volcanojob/plugins"
)

// pass is the working state of one decision about a job that has not finished.
type pass struct {
	decision.Pass
	// stored is the job as the API server has it, and job is the same with its defaults.
	job, stored *volcano.Job
	specErrors  field.ErrorList
	plugins     *plugins.Set
	ledger      ledger
	pods        []*corev1.Pod
	slots       []*slot
	byTask      map[string][]*slot
}

func advance(s plan.Snapshot, job *volcano.Job) plan.Plan {
	p := &pass{
		Pass:   decision.Pass{Snapshot: s},
		stored: job,
		job:    WithDefaults(job),
		pods:   ownedPods.Find(s.View, string(job.UID)),
	}
	if why := plan.Unreadable(job); why != "" {
		return p.onlyReport(tracking.Blocker{Reason: tracking.Unreadable, Message: why})
	}
	if child.Withheld(job) && !p.begun() {
		return p.onlyReport(child.Unrecorded)
	}
	if err := p.loadLedger(); err != nil {
		return p.onlyReport(tracking.Blocker{Reason: tracking.UnknownLedgerVersion, Message: err.Error()})
	}
	p.specErrors = Validate(p.job)
	invalid := len(p.specErrors) > 0 && p.ledger.Verdict == nil
	if invalid && p.begun() {
		// A bad edit must not destroy work, so the job stands still until the spec is corrected.
		return p.onlyReport(p.invalidSpec())
	}
	if failure, unreported := p.Unreported(plan.VolcanoJobs.Ref(job), p.shownBlocker()); unreported {
		return p.onlyReport(failure)
	}
	p.Join(job, &p.ledger.Ticket)
	p.chooseQueue()
	p.plugins = plugins.Of(p.job)
	if invalid {
		p.conclude(volcano.Failed, string(tracking.InvalidSpec), p.invalidSpec().Message)
	}
	p.findSlots()
	p.react(p.recordOutcomes())
	p.judge()
	p.act()
	if ledger := tracking.EncodeLedger(job, p.ledger); ledger != p.StoredLedger {
		return p.StoreLedger(plan.VolcanoJobs.Resource, job, ledger)
	}
	status := p.status()
	p.Plan.Then(p.Prerequisites...)
	p.writeStatus(status)
	p.Plan.Then(p.Actions...)
	return p.Plan
}

func (p *pass) loadLedger() (err error) {
	p.ledger, err = decision.LoadLedger(&p.Pass, p.stored, p.checkLedger, p.rebuildLedger)
	return err
}

// begun reports whether the job has, or has had, any pod.
func (p *pass) begun() bool {
	return len(p.pods) > 0 || len(p.ledger.Tasks) > 0 || p.ledger.Version > 0
}

func (p *pass) invalidSpec() tracking.Blocker {
	const mostShown = 5
	shown := p.specErrors[:min(len(p.specErrors), mostShown)]
	return tracking.Blocker{Reason: tracking.InvalidSpec, Message: tracking.Clip(shown.ToAggregate().Error())}
}
