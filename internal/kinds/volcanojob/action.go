package volcanojob

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/command"
)

// obeyCommands carries out each Command once, and deletes it when that is stored.
func (p *pass) obeyCommands() {
	var done []types.UID
	for _, c := range inbox.Pending(p.View, p.Key) {
		done = append(done, c.UID)
		p.Act(plan.Commands.Delete(c))
		if slices.Contains(p.ledger.Commands, c.UID) || !command.Addresses(c, p.job) {
			continue
		}
		request := fmt.Sprintf("Command %s asks for %s", c.Name, c.Action)
		p.Announce(plan.Normal(p.stored, string(volcano.CommandIssued), request))
		cause := cmp.Or(c.Message, "the Command "+c.Name+" asked for "+c.Action)
		p.perform(bus.Action(c.Action), nil, string(bus.CommandIssuedEvent), cause)
	}
	p.ledger.Commands = done
}

// verdictOf has the actions that end a job.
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
	default:
		p.restart(action, targets, cause)
	}
	p.Announce(plan.Normal(p.stored, string(volcano.ExecuteAction), fmt.Sprintf("%s, because %s", action, cause)))
}

// restart gives some slots new attempts, or fails the job if it has no retry left.
func (p *pass) restart(action bus.Action, targets []*slot, cause string) {
	// Restarts that overlap cost one retry.
	if !p.restarting() {
		p.ledger.Retries++
		p.ledger.RestartCause = tracking.Clip(cause)
	}
	switch limit := p.job.Spec.MaxRetry; {
	case p.ledger.Retries >= limit:
		message := fmt.Sprintf("%s, and maxRetry allows only %d runs", cause, limit)
		p.conclude(volcano.Failed, "MaxRetryExceeded", message)
	case action == bus.RestartJobAction:
		p.restartAll()
	default:
		p.retry(targets...)
		p.ledger.Timers = slices.DeleteFunc(p.ledger.Timers, func(t timer) bool {
			return t.Action == action && slices.Contains(targets, p.slotOfTimer(t))
		})
	}
}

// targets returns the slots that an action restarts.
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

// restarting is true from the write that stores a restart until the status has shown it and the old pods are gone.
func (p *pass) restarting() bool {
	return p.ledger.Retries > p.stored.Status.RetryCount || p.stored.Status.State.Phase == volcano.Restarting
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
	p.Gang.NextRound()
	p.ledger.Version++
	p.ledger.Timers = nil
	// The back-off ends. What the ticket knows of bad nodes stays, or one of them could use up every retry.
	p.ledger.TakeBacks = 0
	p.ledger.Until = 0
	p.ledger.Cause = ""
	p.ledger.Sizes = nil
}

func (p *pass) conclude(phase volcano.JobPhase, reason, message string) {
	p.stopAll()
	p.ledger.Verdict = &verdict{Phase: phase, Reason: reason, Message: tracking.Clip(message)}
}
