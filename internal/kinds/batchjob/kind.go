// Package batchjob runs batch/v1 Jobs.
//
// Every pod is an attempt with a serial number, from which its name follows. An attempt
// is open in the Job's ledger before its pod is created, and closed in the write that
// records the pod's outcome. So the ledger always names every pod that may exist, a
// repeated create meets its own name, and no outcome can be recorded twice.
package batchjob

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/schedule/gang"
)

// ManagedBy is the value of spec.managedBy that hands a Job to Muster.
const ManagedBy = "muster.dev/job-controller"

var owner = tracking.NewOwner(plan.Jobs.Resource)

// Leftovers releases the pods of Jobs that no longer exist.
var Leftovers = tracking.Leftovers{Owner: owner}

// Kind is the reconciler of batch/v1 Jobs.
type Kind struct {
	// Gangs is set if the cluster has gangs and queues.
	Gangs bool
	// BesideVolcano is set if the pods that ask for Volcano's scheduler are to be left to it.
	BesideVolcano bool
	// MaxBackOff, if set, limits the wait after a failure that counts.
	MaxBackOff time.Duration
	// Host is nil unless another kind makes one gang of several Jobs.
	Host kind.Host
}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "job" }

// Watches implements plan.Reconciler.
func (k Kind) Watches() []plan.Watch {
	watches := []plan.Watch{
		plan.Jobs.Watch(decision.Itself[*batchv1.Job], runningJobs, blockedJobs),
		owner.WatchPods(),
		plan.Pods.Watch(possibleAdopters, ownerlessPods),
		plan.Quotas.Watch(jobsAwaitingQuota),
	}
	if k.Gangs {
		watches = append(watches, gang.Watches(owner)...)
	}
	if k.Host != nil {
		watches = append(watches, k.Host.WatchesOfJobs()...)
	}
	return watches
}

// Decide implements plan.Reconciler.
func (k Kind) Decide(s plan.Snapshot) plan.Plan {
	job := plan.Jobs.Get(s.View, s.Key)
	if job == nil {
		return plan.Plan{}
	}
	pods := owner.PodsOf(s.View, job)
	var effects []plan.Effect
	switch {
	case !Managed(job) || job.DeletionTimestamp != nil:
		effects = tracking.Abandon(pods...)
	case finished(&job.Status):
		effects = decision.DismissHeld(pods)
	default:
		return k.advance(s, job, pods)
	}
	if k.Gangs {
		effects = append(decision.DeleteGangs(s, job), effects...)
	}
	var p plan.Plan
	p.Then(effects...)
	return p
}

// Managed reports whether a Job is Muster's.
func Managed(job *batchv1.Job) bool { return ptr.Deref(job.Spec.ManagedBy, "") == ManagedBy }

var blockedJobs = plan.Jobs.IndexBy(func(job *batchv1.Job) []string {
	if trueCondition(&job.Status, Blocked) == nil {
		return nil
	}
	return []string{job.Namespace}
})

// jobsAwaitingQuota spares a refused Job the rest of its retry delay.
func jobsAwaitingQuota(view plan.View, quota *corev1.ResourceQuota) []plan.Key {
	return blockedJobs.Keys(view, quota.Namespace)
}
