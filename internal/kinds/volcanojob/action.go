package volcanojob

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/command"
	"muster.dev/muster/internal/schedule/gang"
)

// obeyCommands carries each out once, and deletes it when that is stored.
func (p *pass) obeyCommands() {
	var done []types.UID
	for _, c := range inbox.Pending(p.snapshot.View, p.snapshot.Key) {
		done = append(done, c.UID)
		p.actions = append(p.actions, plan.Commands.Delete(c))
		if slices.Contains(p.ledger.Commands, c.UID) || !command.Addresses(c, p.job) {
			continue
		}
		p.events = append(
			p.events,
			plan.Normal(
				p.stored,
				string(volcano.CommandIssued),
				fmt.Sprintf("Command %s asks for %s", c.Name, c.Action),
			),
		)
		p.perform(
			bus.Action(c.Action),
			nil,
			string(bus.CommandIssuedEvent),
			cmp.Or(c.Message, "the Command "+c.Name+" asked for "+c.Action),
		)
	}
	p.ledger.Commands = done
}

var verdictOf = map[bus.Action]volcano.JobPhase{
	bus.AbortJobAction:     volcano.Aborted,
	bus.TerminateJobAction: volcano.Terminated,
	bus.CompleteJobAction:  volcano.Completed,
}

// perform changes only the ledger. at is the slot that a narrow restart aims at, if there is one.
func (p *pass) perform(action bus.Action, at *slot, reason, cause string) {
	targets := p.targets(action, at)
	switch v := p.ledger.Verdict; {
	case v != nil && v.Phase == volcano.Aborted && action == bus.ResumeJobAction:
		p.ledger.Verdict = nil
	case v != nil:
		return
	case verdictOf[action] != "":
		p.conclude(verdictOf[action], reason, cause)
	case len(targets) == 0:
		return
	case !p.spendRetry():
		p.conclude(
			volcano.Failed,
			"MaxRetryExceeded",
			fmt.Sprintf("%s, and maxRetry allows only %d runs", cause, p.job.Spec.MaxRetry),
		)
	case action == bus.RestartJobAction:
		p.restartAll()
	default:
		p.retry(targets...)
		p.ledger.Timers = slices.DeleteFunc(
			p.ledger.Timers,
			func(t timer) bool { return t.Action == action && slices.Contains(targets, p.slotOfTimer(t)) },
		)
	}
	p.events = append(
		p.events,
		plan.Normal(p.stored, string(volcano.ExecuteAction), fmt.Sprintf("%s, because %s", action, cause)),
	)
}

func (p *pass) targets(action bus.Action, at *slot) []*slot {
	switch {
	case action == bus.RestartJobAction:
		return p.slots
	case at == nil:
		return nil
	case action == bus.RestartTaskAction:
		return p.byTask[at.task.Name]
	case action == bus.RestartPartitionAction, action == bus.RestartPodAction:
		size := 1
		if action == bus.RestartPartitionAction {
			size = partitionSize(at.task)
		}
		slots := p.byTask[at.task.Name]
		first := at.index / size * size
		return slots[first:min(first+size, len(slots))]
	default:
		return nil
	}
}

// restarting is true from the write that stores a restart until the status has shown it and its pods are gone.
func (p *pass) restarting() bool {
	return p.ledger.Retries > p.stored.Status.RetryCount || p.stored.Status.State.Phase == volcano.Restarting
}

// spendRetry reports whether the job may restart. Restarts that overlap cost one retry.
func (p *pass) spendRetry() bool {
	if !p.restarting() {
		p.ledger.Retries++
	}
	return p.ledger.Retries < p.job.Spec.MaxRetry
}

func (p *pass) restartAll() {
	p.stopAll()
	p.ledger.Latest++
	p.ledger.Base = p.ledger.Latest
	p.ledger.Tasks = nil
	for _, s := range p.slots {
		s.pod = nil
	}
}

func (p *pass) stopAll() {
	p.gang.NextRound()
	p.ledger.Version++
	p.ledger.Timers = nil
	p.ledger.Ticket = gang.Ticket{Round: p.ledger.Round}
}

func (p *pass) conclude(phase volcano.JobPhase, reason, message string) {
	const longestMessage = 2000
	p.stopAll()
	p.ledger.Verdict = &verdict{
		Phase:   phase,
		Reason:  reason,
		Message: strings.ToValidUTF8(message[:min(len(message), longestMessage)], ""),
	}
}

// judge ends a job by its pods' outcomes.
func (p *pass) judge() {
	spec := &p.job.Spec
	succeeded := 0
	finished := 0
	var lacking string
	for _, t := range spec.Tasks {
		outcomes := p.ledger.Tasks[t.Name]
		succeeded += outcomes.Succeeded.Len()
		finished = finished + outcomes.Succeeded.Len() + outcomes.Failed.Len()
		if outcomes.Succeeded.Len() < int(*t.MinAvailable) && taskMinimumsApply(spec) {
			lacking = cmp.Or(
				lacking,
				fmt.Sprintf(
					"%d pods of task %s succeeded, and it needs %d",
					outcomes.Succeeded.Len(),
					t.Name,
					*t.MinAvailable,
				),
			)
		}
	}
	needed := spec.MinAvailable
	if spec.MinSuccess != nil {
		needed = *spec.MinSuccess
	}
	tally := fmt.Sprintf("%d pods succeeded, and the job needs %d", succeeded, needed)
	switch {
	case p.ledger.Verdict != nil, len(p.slots) == 0:
	case spec.MinSuccess != nil && succeeded >= int(needed):
		p.conclude(volcano.Completed, "MinSuccessReached", tally)
	case finished < len(p.slots), len(p.ledger.Timers) > 0:
	case lacking != "" || succeeded < int(needed):
		p.conclude(volcano.Failed, "TooFewSucceeded", cmp.Or(lacking, tally))
	default:
		p.conclude(volcano.Completed, allFinished, tally)
	}
}

const allFinished = "AllPodsFinished"
