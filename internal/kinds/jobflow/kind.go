// Package jobflow runs Volcano's JobFlows.
//
// A flow's ledger has the UID of each step's job before that may start, and its outcome before it may expire. So no
// step runs twice, and one that has completed stays so when its job is gone.
package jobflow

import (
	"k8s.io/apimachinery/pkg/api/equality"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/workload"
)

var owner = tracking.NewOwner(Flows.Resource)

// byTemplate files the flows that have not finished under the keys of their templates.
var byTemplate = Flows.IndexBy(func(f *flow.JobFlow) (keys []string) {
	if final(f.Status.State.Phase) || len(f.Spec.Flows) > maxSteps {
		return nil
	}
	for _, step := range f.Spec.Flows {
		keys = append(keys, plan.Key{Namespace: f.Namespace, Name: step.Name}.String())
	}
	return keys
})

// Kind is the reconciler of JobFlows.
type Kind struct{}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "jobflow" }

// Watches implements plan.Reconciler.
func (Kind) Watches() []plan.Watch {
	users := func(view plan.View, template *flow.JobTemplate) []plan.Key {
		return byTemplate.Keys(view, plan.KeyOf(template).String())
	}
	return []plan.Watch{
		Flows.Watch(decision.Itself[*flow.JobFlow], byTemplate),
		Templates.Watch(users),
		child.Watch(owner),
	}
}

// pass is the working state of one decision.
type pass struct {
	decision.Pass
	flow     *flow.JobFlow
	problems []workload.Problem
	ledger   ledger
	jobs     []*volcano.Job
}

// Decide implements plan.Reconciler.
func (Kind) Decide(s plan.Snapshot) plan.Plan {
	f := Flows.Get(s.View, s.Key)
	if f == nil || f.DeletionTimestamp != nil {
		return plan.Plan{}
	}
	p := &pass{Pass: decision.Pass{Snapshot: s}, flow: f, problems: validate(f), jobs: child.Of(s.View, f)}
	if why := plan.Unreadable(f); why != "" {
		return p.onlyReport(tracking.Unreadable, why)
	}
	if err := p.loadLedger(); err != nil {
		return p.onlyReport(tracking.UnknownLedgerVersion, err.Error())
	}
	p.recordOutcomes()
	p.judge()
	if p.ledger.Verdict == nil {
		p.advance()
	}
	p.settleJobs()
	return p.PlanForParent(Flows.Resource, f, p.guard()...)
}

func (p *pass) onlyReport(reason tracking.Reason, message string) plan.Plan {
	p.Waiting = tracking.Blocker{Reason: reason, Message: message}
	return p.PlanForParent(Flows.Resource, p.flow)
}

// guard stores the ledger first. One write cannot change the status too, so that follows in the next pass.
func (p *pass) guard() []plan.Effect {
	if ledger := tracking.EncodeLedger(p.flow, p.ledger); ledger != p.StoredLedger {
		return []plan.Effect{tracking.StoreLedger(Flows.Resource, p.flow, ledger).Announcing(p.Events...)}
	}
	edited := *p.flow
	edited.Status = p.status()
	if equality.Semantic.DeepEqual(edited.Status, p.flow.Status) {
		return p.ConfirmBeforeActions(Flows.Resource, p.flow)
	}
	return []plan.Effect{Flows.WriteStatus(&edited)}
}

func final(phase flow.Phase) bool { return phase == flow.Succeed || phase == flow.Failed }
