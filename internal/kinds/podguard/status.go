package podguard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

func (p *pass) now() metav1.Time { return metav1.NewTime(p.snapshot.Now.Truncate(time.Second)) }

func (p *pass) stored(object string) (v1alpha1.GuardProblem, bool) {
	problems := p.spec.Status.Problems
	if i := slices.IndexFunc(
		problems,
		func(problem v1alpha1.GuardProblem) bool { return problem.Object == object },
	); i >= 0 {
		return problems[i], true
	}
	return v1alpha1.GuardProblem{Object: object, Since: p.now()}, false
}

// note keeps the start of a problem from the status, so that a restart does not reset it.
func (p *pass) note(about plan.Ref, reason, message string) {
	problem, _ := p.stored(about.String())
	problem.Reason = reason
	problem.Message = message
	p.problems = append(p.problems, problem)
}

// noteSetbacks returns the problems that are only remembered: a new leader has yet to try their writes.
func (p *pass) noteSetbacks() (untried map[string]bool) {
	untried = map[string]bool{}
	for _, effect := range slices.Concat(p.budgetWrites, p.podWrites) {
		stored, known := p.stored(effect.Target.String())
		i := slices.IndexFunc(
			p.snapshot.FailedEffects,
			func(s plan.FailedEffect) bool { return s.Target == effect.Target },
		)
		if i < 0 {
			untried[stored.Object] = known
			if known {
				p.problems = append(p.problems, stored)
			}
			continue
		}
		failed := p.snapshot.FailedEffects[i]
		why := withRemedy(tracking.Describe(failed), p.spec.Namespace)
		// Each status write brings on a retry, so an error whose text keeps changing would drive a loop.
		if stored.Reason == string(why.Reason) && strings.Contains(stored.Message, failed.Rival) {
			why.Message = stored.Message
		}
		p.note(effect.Target, string(why.Reason), why.Message)
	}
	return untried
}

func withRemedy(why tracking.Blocker, namespace string) tracking.Blocker {
	if !strings.Contains(why.Message, "violates PodSecurity") {
		return why
	}
	return tracking.Blocker{Reason: "PodSecurity", Message: why.Message +
		". A guard probes another pod's address, which only the privileged level allows: kubectl label --overwrite namespace " + namespace + " pod-security.kubernetes.io/enforce=privileged"}
}

// report returns the status write, if one is needed.
func (p *pass) report(result *plan.Plan) []plan.Effect {
	edited := p.spec.DeepCopy()
	untried := p.noteSetbacks()
	status := &edited.Status
	slices.SortStableFunc(p.problems, func(a, b v1alpha1.GuardProblem) int { return a.Since.Compare(b.Since.Time) })
	p.problems = p.problems[:min(len(p.problems), maxProblems)]
	*status = v1alpha1.PodGuardStatus{
		ObservedGeneration: p.spec.Generation,
		Nodes:              int32(p.nodes),
		MinAvailable:       int32(p.storedMinimum()),
		Conditions:         status.Conditions,
		Problems: slices.SortedStableFunc(
			slices.Values(p.problems),
			func(a, b v1alpha1.GuardProblem) int { return cmp.Compare(a.Object, b.Object) },
		),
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
	p.confirmations = slices.DeleteFunc(
		p.confirmations,
		func(e plan.Effect) bool { return e.Target.Resource == plan.PodGuards.Resource },
	)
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
