package decision

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

// causeAnnotation is "REASON: MESSAGE", on a parent of jobs. The status of none has a field for that.
const causeAnnotation = "muster.dev/cause"

// CauseOf returns why a parent of jobs waits, or zero.
func CauseOf(parent metav1.Object) tracking.Blocker {
	reason, message, _ := strings.Cut(parent.GetAnnotations()[causeAnnotation], ": ")
	return tracking.Blocker{Reason: tracking.Reason(reason), Message: message}
}

// PlanForParent orders a decision about a parent of jobs. The actions run only after the guard, which is one
// conditional write or read of the parent, or nothing.
func (p *Pass) PlanForParent(resource *plan.Resource, parent plan.Object, guard ...plan.Effect) plan.Plan {
	p.Plan.Then(p.Prerequisites...)
	p.Plan.Then(guard...)
	// The cause goes beside the actions, since the engine forgets the failure of one that a plan leaves out.
	p.showCause(resource, parent, cmp.Or(p.failureBeside(resource.Ref(parent)), p.Waiting))
	p.Plan.Then(p.Actions...)
	return p.Plan
}

// ConfirmBeforeActions is the guard of a parent that has nothing to store. No action then follows from a stale one.
func (p *Pass) ConfirmBeforeActions(resource *plan.Resource, parent plan.Object) []plan.Effect {
	if len(p.Actions) == 0 {
		return nil
	}
	return []plan.Effect{resource.Confirm(parent).IfUnchanged(parent)}
}

// failureBeside leaves a failed write of the parent itself to the engine's event.
func (p *Pass) failureBeside(parent plan.Ref) tracking.Blocker {
	for _, failed := range p.FailedEffects {
		if failed.Target != parent && tracking.WorthReporting(failed, p.Now) {
			return tracking.Describe(failed)
		}
	}
	return tracking.Blocker{}
}

func (p *Pass) showCause(resource *plan.Resource, parent plan.Object, cause tracking.Blocker) {
	cause.Message = tracking.Clip(cause.Message)
	if cause == CauseOf(parent) {
		return
	}
	// A nil removes the annotation.
	var text any
	if cause.Message != "" {
		text = string(cause.Reason) + ": " + cause.Message
	}
	changes := plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{causeAnnotation: text}}}
	p.Act(resource.Patch(parent, types.MergePatchType, changes))
}

// CauseAmong returns the cause of a parent's first unfinished job, if none of them goes on by itself.
func CauseAmong[T plan.Object](kind *workload.Kind, jobs []T, now time.Time) (cause tracking.Blocker) {
	for _, job := range jobs {
		state := kind.State(job)
		if state.Finished() {
			continue
		}
		hasTimer := !state.Deadline.IsZero() || kind.RetryAt(job, now).After(now)
		if !state.Blocked() || hasTimer {
			return tracking.Blocker{}
		}
		cause = cmp.Or(cause, Relayed(kind, job, state.Blocker))
	}
	return cause
}

// Relayed words the cause of a job for its parent.
func Relayed(kind *workload.Kind, job metav1.Object, cause tracking.Blocker) tracking.Blocker {
	return tracking.Blocker{
		Reason:  cmp.Or(cause.Reason, "JobWaits"),
		Message: kind.Title(job.GetName()) + ": " + cause.Message,
	}
}
