package batchjob

import (
	"maps"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/kind"
)

// pass is the working state of one decision about an unfinished Job.
type pass struct {
	decision.Pass
	job     *batchv1.Job
	spec    spec
	request request
	// maxBackOff is zero for no limit.
	maxBackOff time.Duration
	// share is nil unless the Job is part of another job's gang.
	share *kind.Share

	// The Job will store these.
	status            *batchv1.JobStatus
	ledger            ledger
	completed, failed intset.Set

	// rebuilding is set if the Job has no usable ledger, so that this pass makes one from the status and the pods.
	rebuilding bool
	// assumedLedger is the encoded ledger that every leader assumes for an untouched Job.
	assumedLedger string

	members []*member
	// unseen are the open attempts that have no pod in the view, in order.
	unseen []serial
	// backlog counts the finished pods that must wait for room in the status.
	backlog int
	// vacant are the members of the Job's gang for which a pod may be created.
	vacant []int
	// seatsByIndex is set if the members are the Job's indexes.
	seatsByIndex bool
	// needsCurrentJob is set when an action would be wrong if the Job had changed.
	needsCurrentJob bool
}

// advance decides the next move of an unfinished Job, given its unsettled pods.
func (k Kind) advance(s plan.Snapshot, job *batchv1.Job, pods []*corev1.Pod) plan.Plan {
	p := &pass{
		Pass:    decision.Pass{Snapshot: s},
		job:     job,
		spec:    spec{JobSpec: &job.Spec},
		request: requestOf(job, k.BesideVolcano),
		status:  job.Status.DeepCopy(),

		maxBackOff: k.MaxBackOff,
	}
	if failure, unreported := p.Unreported(plan.Jobs.Ref(job), p.shownBlocker()); unreported {
		return p.onlyReport(failure)
	}
	p.readIndexes()
	if err := p.loadLedger(); err != nil {
		return p.onlyReport(tracking.Blocker{Reason: tracking.UnknownLedgerVersion, Message: err.Error()})
	}
	if k.Host != nil {
		p.share = k.Host.ShareOf(s, job)
	}
	if k.Gangs {
		p.joinGang(pods)
	}
	if p.untouched() {
		p.warnOfIgnoredFields()
	}
	if p.rebuilding && p.untouched() {
		p.openFirstAttempts()
	}
	p.findMembers(pods)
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

func (p *pass) loadLedger() (err error) {
	p.ledger, err = decision.LoadLedger(&p.Pass, p.job, p.checkLedger, func() ledger {
		p.rebuilding = true
		return newLedger()
	})
	return err
}

// onlyReport adds a blocker to the stored status, and leaves the ledger and the pods as they are.
func (p *pass) onlyReport(blocker tracking.Blocker) plan.Plan {
	if blocker == p.shownBlocker() {
		return p.Plan
	}
	edited := *p.job
	p.status = p.job.Status.DeepCopy()
	p.showBlocker(blocker)
	edited.Status = *p.status
	p.Plan.Then(plan.Jobs.WriteStatus(&edited))
	return p.Plan
}

// plan stores or confirms the Job before any pod is touched. Either fails if the Job has
// changed, so no action follows from a stale Job.
func (p *pass) plan() plan.Plan {
	p.Plan.Then(p.Prerequisites...)
	ledger := tracking.EncodeLedger(p.job, p.ledger)
	edited, changed := p.edited(ledger)
	canWait := p.firstWriteCanWait(ledger)
	switch {
	case changed && len(p.Actions) == 0:
		p.Plan.Then(plan.Jobs.WriteStatus(edited).Announcing(p.Events...))
		p.Plan.Unhurried = canWait || onlyProgressDiffers(p.job, edited)
	case changed && !canWait:
		p.Plan.Then(plan.Jobs.WriteStatus(edited).Announcing(p.Events...))
	case changed, p.needsCurrentJob:
		p.Plan.Then(plan.Jobs.Confirm(p.job).IfUnchanged(p.job))
	}
	p.Plan.Then(p.Actions...)
	return p.Plan
}

// edited returns the Job with the new status and ledger, which one write to /status stores together.
func (p *pass) edited(ledger string) (job *batchv1.Job, changed bool) {
	sameLedger := ledger == p.job.Annotations[tracking.LedgerAnnotation]
	if sameLedger && equality.Semantic.DeepEqual(p.status, &p.job.Status) {
		return nil, false
	}
	edited := *p.job
	edited.Status = *p.status
	edited.Annotations = maps.Clone(p.job.Annotations)
	metav1.SetMetaDataAnnotation(&edited.ObjectMeta, tracking.LedgerAnnotation, ledger)
	return &edited, true
}
