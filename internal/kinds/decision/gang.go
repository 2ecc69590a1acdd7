package decision

import (
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// Join finds the job's gang, and brings the ticket in its ledger up to date.
func (p *Pass) Join(job plan.Object, ticket *gang.Ticket) {
	p.Gang = gang.Join(p.Snapshot, job, ticket)
}

// RequestGang creates or updates the job's Gang, once any back-off is over.
func (p *Pass) RequestGang(owner tracking.Owner, spec v1alpha1.GangSpec) {
	p.WakeAt(p.Gang.BackOffEnd())
	p.WakeAt(p.Gang.NextDryRun())
	p.Act(p.Gang.Request(owner, spec)...)
}

// PostponeGang is for a job that has no Gang and could not create its pods yet. A gang that was placed now would
// hold room for nothing, so this only deletes the Gangs of earlier rounds.
func (p *Pass) PostponeGang() { p.Act(p.Gang.DeleteEarlier()...) }

// WithdrawGang gives up the job's room, if it has any.
func (p *Pass) WithdrawGang() {
	if p.Gang != nil {
		p.Act(p.Gang.Withdraw()...)
	}
}

// Blocker returns what the job's status should give as the cause of its wait. A write that keeps failing comes
// first, then a name that is taken, then the gang's cause, and last any other that the job has found.
func (p *Pass) Blocker() tracking.Blocker {
	if failure, failing := tracking.BlockerOf(p.Snapshot); failing {
		return failure
	}
	if p.Gang == nil || p.Waiting.Reason == tracking.NameTaken {
		return p.Waiting
	}
	if cause, blocked := p.Gang.Blocker(); blocked {
		return cause
	}
	return p.Waiting
}

// DeleteGangs deletes the Gangs of a job that has finished or is being deleted.
func DeleteGangs(s plan.Snapshot, job plan.Object) []plan.Effect {
	return gang.Join(s, job, &gang.Ticket{}).Withdraw()
}

// DismissHeld removes the pods that still have the finalizer after their job has finished. They come from creates
// that landed late.
func DismissHeld(pods []*corev1.Pod) (effects []plan.Effect) {
	for _, pod := range pods {
		if tracking.Held(pod) {
			effects = append(effects, tracking.Dismiss(pod)...)
		}
	}
	return effects
}
