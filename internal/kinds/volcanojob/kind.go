// Package volcanojob runs Volcano's Jobs.
//
// Their pods have fixed names, so the attempt is an annotation, and a successor waits until
// its predecessor is gone. A write to a custom resource cannot change annotations and status
// together. So a pass that changes the ledger does nothing else, and the next one derives
// the status and all actions from what is stored. That is also why a policy fires once.
package volcanojob

import (
	"slices"
	"time"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/command"
	"muster.dev/muster/internal/schedule/gang"
)

var (
	owner     = tracking.NewOwner(plan.VolcanoJobs.Resource)
	inbox     = command.For(plan.VolcanoJobs.Resource)
	ownedPods = owner.AllPods()
)

// Leftovers releases the pods of jobs that no longer exist.
var Leftovers = tracking.Leftovers{Owner: owner}

// Kind is the reconciler of Volcano Jobs.
type Kind struct{}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "volcano-job" }

// Watches implements plan.Reconciler.
func (Kind) Watches() []plan.Watch {
	wakeOwner := func(_ plan.View, obj plan.Object) []plan.Key { return owner.KeysFor(obj) }
	return append(
		gang.Watches(owner),
		owner.WatchPods(),
		inbox.Watch(),
		plan.Pods.Watch(nil, ownedPods),
		plan.PriorityClasses.Watch(nil),
		plan.VolcanoJobs.Watch(decision.Itself[*volcano.Job]),
		plan.Watch{Resource: plan.Services.Resource, Concerns: wakeOwner},
		plan.Watch{Resource: plan.ConfigMaps.Resource, Concerns: wakeOwner},
		plan.Watch{Resource: plan.NetworkPolicies.Resource, Concerns: wakeOwner},
		plan.Watch{Resource: plan.Claims.Resource, Concerns: wakeOwner},
	)
}

// Decide implements plan.Reconciler.
func (Kind) Decide(s plan.Snapshot) plan.Plan {
	job := plan.VolcanoJobs.Get(s.View, s.Key)
	switch {
	case job == nil:
		return inbox.Discard(s.View, s.Key, nil)
	case job.DeletionTimestamp != nil, Final(job.Status.State.Phase):
		return cleanUp(s, job)
	default:
		return advance(s, job)
	}
}

// Final reports whether a job stays in a phase for good.
func Final(phase volcano.JobPhase) bool {
	return slices.Contains([]volcano.JobPhase{volcano.Completed, volcano.Failed, volcano.Terminated}, phase)
}

// cleanUp deals with what lands after a job's end, and with its time to live.
func cleanUp(s plan.Snapshot, job *volcano.Job) plan.Plan {
	p := decision.Pass{Snapshot: s}
	p.Act(decision.DeleteGangs(s, job)...)
	pods := owner.PodsOf(s.View, job)
	if job.DeletionTimestamp != nil {
		p.Act(tracking.Abandon(pods...)...)
	} else {
		p.Act(decision.DismissHeld(pods)...)
	}
	if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && job.DeletionTimestamp == nil && !child.Kept(job) {
		expiry := job.Status.State.LastTransitionTime.Add(time.Duration(*ttl) * time.Second)
		p.DeleteAt(expiry, plan.VolcanoJobs.Resource, job)
	}
	p.Plan.Then(p.Actions...)
	p.Plan.Steps = append(p.Plan.Steps, inbox.Discard(s.View, s.Key, job).Steps...)
	return p.Plan
}
