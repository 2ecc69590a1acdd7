package podguard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

const (
	defaultDegradedAfter = 10 * time.Minute
	maxProblems          = 100
)

// These reasons are particular to PodGuards.
const (
	invalidSelector  tracking.Reason = "InvalidSelector"
	missingOperand   tracking.Reason = "MissingOperand"
	missingPodIP     tracking.Reason = "MissingPodIP"
	guardTerminating tracking.Reason = "GuardTerminating"
)

func (p *pass) now() metav1.Time { return metav1.NewTime(p.snapshot.Now.Truncate(time.Second)) }

// stored returns the problem that the status has for an object, or else a new one.
func (p *pass) stored(object string) (problem v1alpha1.GuardProblem, known bool) {
	for _, problem := range p.spec.Status.Problems {
		if problem.Object == object {
			return problem, true
		}
	}
	return v1alpha1.GuardProblem{Object: object, Since: p.now()}, false
}

// note adds a problem. Its start comes from the status, so that a restart of the controller does not reset it.
func (p *pass) note(about plan.Ref, reason tracking.Reason, message string) {
	problem, _ := p.stored(about.String())
	problem.Reason = string(reason)
	problem.Message = message
	p.problems = append(p.problems, problem)
}

// noteFailedEffects adds a problem for each planned write that is failing. It returns the objects whose problem
// is only known from the status, because this leader has yet to try their writes.
func (p *pass) noteFailedEffects() (untried map[string]bool) {
	failures := map[plan.Ref]plan.FailedEffect{}
	for _, failed := range p.snapshot.FailedEffects {
		failures[failed.Target] = failed
	}
	untried = map[string]bool{}
	for _, effect := range slices.Concat(p.budgetWrites, p.podWrites) {
		stored, known := p.stored(effect.Target.String())
		if failed, failing := failures[effect.Target]; failing {
			why := p.describe(failed)
			p.note(effect.Target, why.Reason, why.Message)
		} else if known {
			untried[stored.Object] = true
			p.problems = append(p.problems, stored)
		}
	}
	return untried
}

// describe adds the remedy to a refusal by Pod Security.
func (p *pass) describe(failed plan.FailedEffect) tracking.Blocker {
	why := tracking.Describe(failed)
	if why.Cause() == tracking.PodSecurity {
		why.Reason = tracking.PodSecurity
		why.Message += ". A guard probes another pod's address, which only the privileged level allows: " +
			"kubectl label --overwrite namespace " + p.spec.Namespace + " pod-security.kubernetes.io/enforce=privileged"
	}
	return why
}

// report returns the status write, if one is needed.
func (p *pass) report(result *plan.Plan) []plan.Effect {
	edited := p.spec.DeepCopy()
	untried := p.noteFailedEffects()
	status := &edited.Status
	slices.SortStableFunc(p.problems, func(a, b v1alpha1.GuardProblem) int { return a.Since.Compare(b.Since.Time) })
	p.problems = p.problems[:min(len(p.problems), maxProblems)]
	byObject := func(a, b v1alpha1.GuardProblem) int { return cmp.Compare(a.Object, b.Object) }
	*status = v1alpha1.PodGuardStatus{
		ObservedGeneration: p.spec.Generation,
		Nodes:              int32(p.nodes),
		MinAvailable:       int32(p.storedMinimum()),
		Conditions:         status.Conditions,
		Problems:           slices.SortedStableFunc(slices.Values(p.problems), byObject),
	}
	for _, at := range p.posts {
		if at.guard != nil && tracking.Active(at.guard) {
			status.Guards++
		}
		if at.ready() {
			status.ReadyGuards++
		}
	}
	for _, condition := range []metav1.Condition{p.readiness(status), p.degradation(untried, result)} {
		condition.ObservedGeneration = p.spec.Generation
		condition.LastTransitionTime = p.now()
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if equality.Semantic.DeepEqual(*status, p.spec.Status) {
		return nil
	}
	// The write changes the PodGuard's version, so a later confirmation of the old one would conflict.
	confirmsSpec := func(e plan.Effect) bool { return e.Target.Resource == plan.PodGuards.Resource }
	p.confirmations = slices.DeleteFunc(p.confirmations, confirmsSpec)
	return []plan.Effect{plan.PodGuards.WriteStatus(edited)}
}

func (p *pass) readiness(status *v1alpha1.PodGuardStatus) metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.GuardReady, Status: metav1.ConditionFalse, Reason: "GuardsNotReady",
		Message: fmt.Sprintf("%d of %d nodes have a Ready guard", status.ReadyGuards, status.Nodes),
	}
	switch {
	case p.single():
		condition.Reason = "SingleNode"
		condition.Message = fmt.Sprintf("The nodeSelector matches %d nodes, so there is no quorum to protect", p.nodes)
	case status.ReadyGuards == status.Nodes && p.budget != nil:
		condition.Status = metav1.ConditionTrue
		condition.Reason = "AllGuardsReady"
	case len(p.problems) > 0:
		condition.Reason = p.problems[0].Reason
		condition.Message = p.problems[0].Message
	}
	return condition
}

// degradation sets Degraded for a problem that has outlasted degradedAfter. One that this leader has yet to try
// may be over, so it keeps the condition but does not raise it.
func (p *pass) degradation(untried map[string]bool, result *plan.Plan) metav1.Condition {
	patience := ptr.Deref(p.spec.Spec.DegradedAfter, metav1.Duration{Duration: defaultDegradedAfter}).Duration
	already := meta.IsStatusConditionTrue(p.spec.Status.Conditions, v1alpha1.GuardDegraded)
	for _, problem := range p.problems {
		if due := problem.Since.Add(patience); due.After(p.snapshot.Now) {
			result.RecheckBy(due)
		} else if already || !untried[problem.Object] {
			return metav1.Condition{
				Type:    v1alpha1.GuardDegraded,
				Status:  metav1.ConditionTrue,
				Reason:  problem.Reason,
				Message: problem.Message,
			}
		}
	}
	return metav1.Condition{Type: v1alpha1.GuardDegraded, Status: metav1.ConditionFalse, Reason: "AsExpected"}
}
