package jobflow

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/volcanojob"
)

// noTemplate means that a step names a JobTemplate which does not exist.
const noTemplate tracking.Reason = "NoTemplate"

// advance takes each step whose targets have completed towards its job.
func (p *pass) advance() {
	if len(p.problems) > 0 {
		p.Waiting = tracking.Blocker{Reason: tracking.InvalidSpec, Message: p.problems[0].String()}
		return
	}
	for _, step := range p.flow.Spec.Flows {
		if _, made := p.ledger.Steps[step.Name]; !made {
			p.advanceStep(step)
		}
	}
	// A job's status shows it as unrecorded for a moment after it has been let start.
	cause := decision.CauseAmong(volcanojob.Definition.Job, p.jobs, p.Now)
	if !slices.ContainsFunc(p.jobs, child.Withheld) && len(p.Actions) == 0 && cause.Reason != child.Unrecorded.Reason {
		p.Waiting = cmp.Or(p.Waiting, cause)
	}
}

func (p *pass) advanceStep(step flow.Flow) {
	due := !slices.ContainsFunc(targetsOf(step), func(target string) bool { return !p.completed(target) })
	job := p.namesakeOf(step.Name)
	template := Templates.Get(p.View, p.Sibling(step.Name))
	switch {
	case job == nil && template == nil:
		// This is said before the step is due, so that it can be put right in time.
		p.waitFor(noTemplate, "the step %s needs the JobTemplate %[1]s, which does not exist", step.Name)
	case !due:
		return
	case job == nil:
		p.create(step, template)
	case metav1.IsControlledBy(job, p.flow) && job.DeletionTimestamp == nil:
		p.ledger.Steps[step.Name] = record{UID: job.UID}
	default:
		p.AwaitName("another job has the name " + job.Name)
	}
}

// namesakeOf returns the job that has the name of a step's, whoever owns it, or nil.
func (p *pass) namesakeOf(step string) *volcano.Job {
	return plan.VolcanoJobs.Get(p.View, p.Sibling(jobName(p.flow, step)))
}

// waitFor keeps the first cause that it is given.
func (p *pass) waitFor(reason tracking.Reason, format string, args ...any) {
	p.Waiting = cmp.Or(p.Waiting, tracking.Blocker{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *pass) create(step flow.Flow, template *flow.JobTemplate) {
	if why := plan.Unreadable(template); why != "" {
		p.waitFor(tracking.Unreadable, "the JobTemplate %s: %s", step.Name, why)
		return
	}
	spec, err := specOf(step, template)
	if err != nil {
		p.waitFor(tracking.InvalidSpec, "the step %s: %v", step.Name, err)
		return
	}
	origin := volcano.JobTemplateSpec{ObjectMeta: originOf(p.flow, template), Spec: spec}
	p.Act(child.Create(p.flow, child.New(owner, p.flow, jobName(p.flow, step.Name), origin)))
}

// settleJobs acts on what the ledger will say once it is stored.
func (p *pass) settleJobs() {
	sweeps := p.flow.Status.State.Phase == flow.Succeed && p.flow.Spec.JobRetainPolicy == flow.Delete
	for _, job := range p.jobs {
		switch r, recorded := p.recordOf(job); {
		case job.DeletionTimestamp != nil:
			continue
		case child.Withheld(job) && recorded:
			p.Act(child.Start(p.flow, job))
		case child.Withheld(job):
			p.Act(child.Discard(job))
		case sweeps:
			p.Act(plan.VolcanoJobs.Delete(job))
		case child.Kept(job) && (r.Outcome != "" || !recorded):
			p.Act(child.LetExpire(job))
		}
	}
}
