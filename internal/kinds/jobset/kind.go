// Package jobset makes one gang of the Jobs of a JobSet.
//
// JobSet's own controller makes the Jobs, restarts them and writes the set's status. Each Job makes, counts and stops
// its own pods, like any other. This package only owns the Gang, and tells each Job which members are its own.
package jobset

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

var owner = tracking.NewOwner(JobSets.Resource)

// Kind is the reconciler of JobSets, and the host of their Jobs.
type Kind struct{}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "jobset" }

// Watches implements plan.Reconciler.
func (Kind) Watches() []plan.Watch {
	ofJob := func(_ plan.View, job *batchv1.Job) []plan.Key { return owner.KeysFor(job) }
	ofPod := func(_ plan.View, pod *corev1.Pod) []plan.Key {
		if name := pod.Labels[jobset.JobSetNameKey]; name != "" && gang.Enrolled(pod) {
			return []plan.Key{{Namespace: pod.Namespace, Name: name}}
		}
		return nil
	}
	return append(
		gang.Watches(owner),
		JobSets.Watch(decision.Itself[*jobset.JobSet]),
		plan.Jobs.Watch(ofJob, bySet),
		plan.Pods.Watch(ofPod),
	)
}

// pass is the working state of one decision.
type pass struct {
	decision.Pass
	set    *jobset.JobSet
	ledger ledger
	// jobs are all that the set controls, and children those among them that are of its present attempt.
	jobs     []*batchv1.Job
	children map[slot]child
}

// Decide implements plan.Reconciler.
func (Kind) Decide(s plan.Snapshot) plan.Plan {
	set := JobSets.Get(s.View, s.Key)
	if set == nil {
		return plan.Plan{}
	}
	p := &pass{Pass: decision.Pass{Snapshot: s}, set: set, jobs: bySet.Find(s.View, string(set.UID))}
	if over(set) {
		p.Act(decision.DeleteGangs(s, set)...)
		return p.PlanForParent(JobSets.Resource, set)
	}
	p.Waiting = p.join()
	if p.Gang == nil {
		return p.PlanForParent(JobSets.Resource, set)
	}
	if queueOf(set, p.ledger.Ticket) == "" {
		p.Waiting = p.causeAmongJobs()
		return p.PlanForParent(JobSets.Resource, set)
	}
	p.findChildren()
	p.askForRoom()
	p.Waiting = p.cause()
	return p.PlanForParent(JobSets.Resource, set, p.storeLedger()...)
}

// over reports whether a set has finished or is being deleted.
func over(set *jobset.JobSet) bool { return set.DeletionTimestamp != nil || verdictOf(set) != nil }

func suspended(set *jobset.JobSet) bool { return ptr.Deref(set.Spec.Suspend, false) }

// queueOf returns "" for a set that is no gang. One that has had a Gang stays in its queue if the label is removed,
// since its Jobs could not tell that from a watch that lags.
func queueOf(set *jobset.JobSet, ticket gang.Ticket) string {
	if queue, labelled := set.Labels[gang.QueueLabel]; labelled {
		return cmp.Or(queue, scheduling.DefaultQueue)
	}
	return ticket.DefaultQueue
}

// cause puts a Job's failing write first, since the gang only shows what follows from that.
func (p *pass) cause() tracking.Blocker {
	for _, job := range p.jobs {
		if blocker := batchjob.Definition.Job.State(job).Blocker; blocker.Reason.IsFailedEffect() {
			return decision.Relayed(batchjob.Definition.Job, job, blocker)
		}
	}
	cause, blocked := p.Gang.Blocker()
	if !blocked || p.Waiting.Reason == noJobs {
		cause = p.Waiting
	}
	return p.Gang.BesideSetbacks(cause)
}

// causeAmongJobs says nothing of a set whose Jobs another controller runs, so that Muster never writes to that.
func (p *pass) causeAmongJobs() tracking.Blocker {
	if suspended(p.set) || slices.ContainsFunc(p.jobs, isForeign) {
		return tracking.Blocker{}
	}
	return decision.CauseAmong(batchjob.Definition.Job, p.jobs, p.Now)
}

func isForeign(job *batchv1.Job) bool { return !batchjob.Managed(job) }
