// Package decision has what the decisions of all kinds of job share: reading the ledger, storing it before
// acting, asking for a gang, waiting for a name or a time, and reporting writes that fail.
package decision

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// MaxCreates bounds the pods that one pass creates, so that a large job notices failures and edits soon.
const MaxCreates = 500

// nameRecheck is how often a job looks whether another's pod has given up a name. No watch would wake it.
const nameRecheck = 5 * time.Second

// Pass is the working state that every decision about an unfinished job has. Each kind embeds it in its own.
type Pass struct {
	plan.Snapshot
	// Gang is nil until the job has joined its gang, and on a cluster without gangs.
	Gang *gang.Membership
	// Waiting is why the job lacks pods, if the job itself has found a cause.
	Waiting tracking.Blocker

	// StoredLedger is the encoded ledger that this pass need not write. LoadLedger sets it.
	StoredLedger string
	// LedgerDamaged is set if LoadLedger has found that what the job had stored is lost.
	LedgerDamaged bool
	// NoLedger is set if LoadLedger has found none of the job's own, not even a damaged one.
	NoLedger bool
	// Events are emitted once the ledger is stored.
	Events []plan.Event
	// Prerequisites must succeed before the job is written, and Actions run after it is.
	Prerequisites, Actions []plan.Effect
	// Plan collects the steps, and the time at which to decide again.
	Plan plan.Plan
}

// Require adds effects that must succeed before the job is written.
func (p *Pass) Require(effects ...plan.Effect) { p.Prerequisites = append(p.Prerequisites, effects...) }

// Act adds effects that run once the job is written.
func (p *Pass) Act(effects ...plan.Effect) { p.Actions = append(p.Actions, effects...) }

// Announce adds an event that is emitted once the ledger is stored.
func (p *Pass) Announce(event plan.Event) { p.Events = append(p.Events, event) }

// Timestamp is the present in whole seconds, like every time that the API server stores.
func (p *Pass) Timestamp() metav1.Time { return metav1.NewTime(p.Now.Truncate(time.Second)) }

// Reached reports whether a time has come.
func (p *Pass) Reached(t time.Time) bool { return !t.After(p.Now) }

// WakeAt asks for another decision at a time, unless that time has come.
func (p *Pass) WakeAt(t time.Time) {
	if !p.Reached(t) {
		p.Plan.RecheckBy(t)
	}
}

// Sibling returns the key of an object in the job's namespace.
func (p *Pass) Sibling(name string) plan.Key { return plan.Key{Namespace: p.Key.Namespace, Name: name} }

// PodExists reports whether any pod in the job's namespace has the name.
func (p *Pass) PodExists(name string) bool { return plan.Pods.Get(p.View, p.Sibling(name)) != nil }

// AwaitName notes that a pod has a name which the job needs, and looks again soon.
func (p *Pass) AwaitName(message string) {
	p.Waiting = tracking.Blocker{Reason: tracking.NameTaken, Message: message}
	p.WakeAt(p.Now.Add(nameRecheck))
}

// RequireNoUnseenPod makes the end of a job depend on a live read of a name that the view shows as free.
// A pod that the watch has yet to show would otherwise keep its finalizer in a finished job.
func (p *Pass) RequireNoUnseenPod(name string) {
	if !p.PodExists(name) {
		p.Require(plan.Pods.ConfirmAbsent(p.Sibling(name)))
	}
}

// Unreported returns a lasting failure that the status does not show, and that the usual status write cannot
// report: the failed effect is that write itself, or has to succeed before it. The reconciler must then write the
// stored status with only this blocker added, and nothing else.
//
// That write makes the engine forget the failure and its wording, so a failure that is shown is never reworded.
func (p *Pass) Unreported(job plan.Ref, shown tracking.Blocker) (blocker tracking.Blocker, unreported bool) {
	early := slices.DeleteFunc(slices.Clone(p.FailedEffects), func(failed plan.FailedEffect) bool {
		blocksStatus := failed.Target == job || failed.Verb == plan.Confirm || failed.Verb == plan.Deposit
		return !blocksStatus || !tracking.WorthReporting(failed, p.Now)
	})
	if len(early) == 0 || slices.ContainsFunc(early, shown.Describes) {
		return tracking.Blocker{}, false
	}
	return tracking.Describe(early[0]), true
}

// Itself is for a watch on the jobs: a change to a job concerns that job.
func Itself[T plan.Object](_ plan.View, job T) []plan.Key { return []plan.Key{plan.KeyOf(job)} }

// DeleteAt deletes a finished job when its time to live is over.
func (p *Pass) DeleteAt(expiry time.Time, resource *plan.Resource, job plan.Object) {
	p.WakeAt(expiry)
	if p.Reached(expiry) {
		p.Act(resource.Delete(job).IfUnchanged(job))
	}
}
