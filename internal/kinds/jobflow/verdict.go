package jobflow

import (
	"fmt"
	"slices"
	"strings"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// The reasons for which a flow fails.
const (
	jobFailed  = "JobFailed"
	jobDeleted = "JobDeleted"
)

// verdict is a flow's outcome. Only the phase is known of one that was rebuilt from the status.
type verdict struct {
	Phase   flow.Phase `json:"phase"`
	Reason  string     `json:"reason,omitempty"`
	Message string     `json:"message,omitempty"`
	// At is in Unix seconds.
	At int64 `json:"at,omitempty"`
}

// judge gives the flow its verdict. As under Volcano, one failed job fails it at once, and the others run on.
func (p *pass) judge() {
	if p.ledger.Verdict != nil {
		return
	}
	steps := p.flow.Spec.Flows
	unfinished := slices.ContainsFunc(steps, func(step flow.Flow) bool { return !p.completed(step.Name) })
	if i := slices.IndexFunc(steps, p.failed); i >= 0 {
		p.fail(steps[i].Name)
	} else if !unfinished {
		p.ledger.Verdict = &verdict{Phase: flow.Succeed, At: p.Now.Unix()}
		p.Announce(plan.Normal(p.flow, "Completed", "All steps have completed"))
	}
}

func (p *pass) completed(step string) bool { return p.ledger.Steps[step].Outcome == volcano.Completed }

func (p *pass) failed(step flow.Flow) bool {
	return p.ledger.Steps[step.Name].Outcome != "" && !p.completed(step.Name)
}

func (p *pass) fail(step string) {
	reason := jobFailed
	message := "the job " + jobName(p.flow, step)
	if outcome := p.ledger.Steps[step].Outcome; outcome == lost {
		reason = jobDeleted
		message += " was deleted before it finished"
	} else {
		message += " ended as " + string(outcome)
	}
	message += p.consequence()
	if job := p.jobOf(step); job != nil && reason == jobFailed && job.Status.State.Message != "" {
		message += ": " + job.Status.State.Message
	}
	p.ledger.Verdict = &verdict{Phase: flow.Failed, Reason: reason, Message: tracking.Clip(message), At: p.Now.Unix()}
	p.Announce(plan.Warning(p.flow, reason, p.ledger.Verdict.Message))
}

// consequence is a clause that names the steps which have no job, or "".
func (p *pass) consequence() string {
	const mostNamed = 10
	var stranded []string
	for _, step := range p.flow.Spec.Flows {
		if _, made := p.ledger.Steps[step.Name]; !made {
			stranded = append(stranded, step.Name)
		}
	}
	names := strings.Join(stranded[:min(len(stranded), mostNamed)], ", ")
	if len(stranded) > mostNamed {
		names += fmt.Sprintf(" and %d more", len(stranded)-mostNamed)
	}
	switch len(stranded) {
	case 0:
		return ""
	case 1:
		return ", so the step " + names + " can no longer start"
	default:
		return ", so the steps " + names + " can no longer start"
	}
}
