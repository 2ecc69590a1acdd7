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
	p.Events = append(p.Events, p.Gang.Events...)
}

// TakeDefaultQueue is for a job that has joined its gang, has not begun and names no queue. Only the first decision
// looks at the namespace, so that its label moves no job.
func (p *Pass) TakeDefaultQueue() {
	if p.NoLedger {
		p.Require(p.Gang.TakeDefaultQueue()...)
	}
}

// MarkVictims tells the pods that are evicted, and returns a test for those whose delete has to wait for that.
func (p *Pass) MarkVictims(pods []*corev1.Pod) (waits func(*corev1.Pod) bool) {
	var marks []plan.Effect
	if p.Gang != nil {
		marks = p.Gang.MarkVictims(pods)
	}
	p.Act(marks...)
	return func(pod *corev1.Pod) bool { return len(marks) > 0 && p.Gang.Evicts(pod) }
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
	if p.Gang == nil {
		return p.Waiting
	}
	cause, blocked := p.Gang.Blocker()
	if !blocked || p.Waiting.Reason == tracking.NameTaken {
		cause = p.Waiting
	}
	return p.Gang.BesideSetbacks(cause)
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
