package batchjob

import (
	"errors"
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// pass is the working state of one decision about an unfinished Job.
type pass struct {
	snapshot plan.Snapshot
	job      *batchv1.Job
	spec     spec

	// What the Job will store.
	status            *batchv1.JobStatus
	ledger            ledger
	completed, failed intset.Set
	events            []plan.Event
	// assumedLedger is set for an untouched Job.
	assumedLedger string

	members []*member
	// unseen are the open attempts that have no pod in the view, in order.
	unseen []serial
	// backlog counts the finished pods that must wait for room in the status.
	backlog int

	// gang is nil on a cluster without gangs. vacant are its places that a new pod may take.
	gang       *gang.Membership
	vacant     []int
	waitingFor *tracking.Blocker

	// confirmations go before the Job is stored, and actions after.
	confirmations, actions []plan.Effect
	// needsCurrentJob is set when an action would be wrong if the Job had changed.
	needsCurrentJob bool
	result          plan.Plan
}

// advance decides the next move of an unfinished Job, given its unsettled pods.
func advance(s plan.Snapshot, job *batchv1.Job, pods []*corev1.Pod, gangs bool) plan.Plan {
	p := &pass{snapshot: s, job: job, spec: spec{JobSpec: &job.Spec}, status: job.Status.DeepCopy()}
	stored, err := tracking.ReadLedger[ledger](job)
	rebuilding := errors.Is(err, tracking.ErrNoLedger) || (err == nil && stored.open == nil)
	if rebuilding {
		stored = newLedger()
	} else if err != nil {
		return p.refuse(tracking.Blocker{Reason: "UnknownLedgerVersion", Message: err.Error()})
	}
	p.ledger = stored
	if gangs {
		p.gang = gang.Join(s, job, &p.ledger.ticket)
	}
	p.readIndexes()
	if rebuilding && p.untouched() {
		p.openFirstAttempts()
	}
	p.muster(pods, rebuilding)
	p.countReleased()
	failJob := p.recordFinished()
	p.startClock()
	if verdict := p.judge(failJob); verdict != nil {
		p.conclude(*verdict)
	} else {
		p.applySuspension()
		p.scale()
	}
	p.stopAndRelease()
	p.summarise()
	return p.plan()
}

// now is in whole seconds, like every time that the API server stores.
func (p *pass) now() metav1.Time { return metav1.NewTime(p.snapshot.Now.Truncate(time.Second)) }

// refuse reports why the Job cannot be run, and does nothing else.
func (p *pass) refuse(blocker tracking.Blocker) plan.Plan {
	p.showBlocker(blocker)
	if edited, changed := p.edited(p.job.Annotations[tracking.LedgerAnnotation]); changed {
		p.result.Then(plan.Jobs.WriteStatus(edited))
	}
	return p.result
}

// plan stores or confirms the Job before any pod is touched. Either fails if the Job has
// changed, so no action follows from a stale Job.
func (p *pass) plan() plan.Plan {
	p.result.Then(p.confirmations...)
	ledger := tracking.EncodeLedger(p.job, p.ledger)
	edited, changed := p.edited(ledger)
	canWait := p.firstWriteCanWait(ledger)
	switch {
	case changed && len(p.actions) == 0:
		p.result.Then(plan.Jobs.WriteStatus(edited).Announcing(p.events...))
		p.result.Unhurried = canWait || onlyProgressDiffers(p.job, edited)
	case changed && !canWait:
		p.result.Then(plan.Jobs.WriteStatus(edited).Announcing(p.events...))
	case changed, p.needsCurrentJob:
		p.result.Then(plan.Jobs.Confirm(p.job).IfUnchanged(p.job))
	}
	p.result.Then(p.actions...)
	return p.result
}

// edited returns the Job with the new status and ledger, which one write to /status stores together.
func (p *pass) edited(ledger string) (job *batchv1.Job, changed bool) {
	if ledger == p.job.Annotations[tracking.LedgerAnnotation] && equality.Semantic.DeepEqual(p.status, &p.job.Status) {
		return nil, false
	}
	edited := *p.job
	edited.Status = *p.status
	edited.Annotations = maps.Clone(p.job.Annotations)
	metav1.SetMetaDataAnnotation(&edited.ObjectMeta, tracking.LedgerAnnotation, ledger)
	return &edited, true
}
