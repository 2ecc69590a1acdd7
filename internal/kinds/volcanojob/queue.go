package volcanojob

import (
	"cmp"
	"slices"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/schedule/gang"
)

// namesQueue takes a job that has its defaults. The CRD fills in "default", so nobody can tell that from no queue.
func namesQueue(job *volcano.Job) bool { return job.Spec.Queue != scheduling.DefaultQueue }

func queueOf(job *volcano.Job, ticket gang.Ticket) string {
	if namesQueue(job) {
		return job.Spec.Queue
	}
	return cmp.Or(ticket.DefaultQueue, job.Spec.Queue)
}

// chooseQueue puts the queue that the job really has into its spec, from where its Gang and its pods get it.
func (p *pass) chooseQueue() {
	if !namesQueue(p.job) && p.undecided() {
		p.TakeDefaultQueue()
	}
	// Volcano's own CRD lets the queue be changed. A placed gang stays where it is.
	p.job.Spec.Queue = cmp.Or(p.Gang.Queue(), queueOf(p.job, p.ledger.Ticket))
}

// undecided reports whether the status is empty, or says only that the first decision could not be made or stored.
func (p *pass) undecided() bool {
	reason := p.shownBlocker().Reason
	early := []tracking.Reason{tracking.FailedWrite, tracking.Conflict, tracking.Unreadable, child.Unrecorded.Reason}
	unstored := slices.Contains(early, reason)
	phase := p.stored.Status.State.Phase
	return !p.begun() && (phase == "" || (phase == volcano.Pending && unstored))
}
