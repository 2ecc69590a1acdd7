package admission

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/policy"
)

// byName also has, under "", the lowest global default, which is the one that the API server gives pods.
func byName(classes []*schedulingv1.PriorityClass) map[string]*schedulingv1.PriorityClass {
	named := map[string]*schedulingv1.PriorityClass{}
	for _, class := range classes {
		named[class.Name] = class
		if other := named[""]; class.GlobalDefault && (other == nil || class.Value < other.Value) {
			named[""] = class
		}
	}
	return named
}

// Priorities has the value of each PriorityClass, and under "" that of a gang which names none.
type Priorities map[string]int32

// PrioritiesOf reads all classes of a cluster.
func PrioritiesOf(classes []*schedulingv1.PriorityClass) Priorities {
	priorities := Priorities{"": 0}
	for name, class := range byName(classes) {
		priorities[name] = class.Value
	}
	return priorities
}

// StandingOf returns what orders a gang within its queue.
func (p Priorities) StandingOf(g *v1alpha1.Gang) policy.Standing {
	return policy.Standing{Priority: p[g.Spec.PriorityClassName], QueuedAt: g.Spec.QueuedAt.Time, Key: plan.KeyOf(g)}
}

func neverEvicting(classes []*schedulingv1.PriorityClass) map[string]bool {
	never := map[string]bool{}
	for name, class := range byName(classes) {
		never[name] = ptr.Deref(class.PreemptionPolicy, "") == corev1.PreemptNever
	}
	return never
}
