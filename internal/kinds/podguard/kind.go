// Package podguard runs PodGuards: one idle pod beside each operand, and a disruption budget over them.
//
// The budget is only as good as its count of Ready guards. So the budget is raised before a
// guard is added and lowered after one is removed, a Ready guard leaves only by eviction,
// and a guard turns Ready only if its node was schedulable after the guard existed.
package podguard

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
)

// Label has the UID of a guard's PodGuard.
const Label = "muster.dev/guard"

var (
	owner       = tracking.NewOwner(plan.PodGuards.Resource)
	byNamespace = plan.PodGuards.IndexBy(func(g *v1alpha1.PodGuard) []string { return []string{g.Namespace} })
	guardPods   = owner.AllPods()
	// neighbours are the pods that could be operands, by namespace and node.
	neighbours = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		if pod.Spec.NodeName == "" || tracking.Ended(pod) || pod.Labels[Label] != "" {
			return nil
		}
		return []string{pod.Namespace + "/" + pod.Spec.NodeName}
	})
)

// Kind is the reconciler of PodGuards.
type Kind struct{}

// Name implements plan.Reconciler.
func (Kind) Name() string { return "podguard" }

// Watches implements plan.Reconciler.
func (Kind) Watches() []plan.Watch {
	return []plan.Watch{
		plan.PodGuards.Watch(decision.Itself[*v1alpha1.PodGuard], byNamespace),
		plan.Budgets.Watch(func(view plan.View, budget *policyv1.PodDisruptionBudget) []plan.Key {
			return byNamespace.Keys(view, budget.Namespace)
		}),
		plan.Pods.Watch(concernedByPod, guardPods, neighbours),
		plan.Nodes.Watch(func(view plan.View, _ *corev1.Node) (keys []plan.Key) {
			for _, g := range plan.PodGuards.All(view) {
				keys = append(keys, plan.KeyOf(g))
			}
			return keys
		}),
	}
}

func concernedByPod(view plan.View, pod *corev1.Pod) (keys []plan.Key) {
	if !view.Any(byNamespace.Index, pod.Namespace) {
		return nil
	}
	for _, g := range byNamespace.Find(view, pod.Namespace) {
		selector, err := metav1.LabelSelectorAsSelector(&g.Spec.Selector)
		isOperand := err == nil && selector.Matches(labels.Set(pod.Labels))
		// The prefix matches the PodGuard's guards, and any other pod that has taken a guard's name.
		mayBeGuard := strings.HasPrefix(pod.Name, g.Name[:min(len(g.Name), longestPrefix)])
		if isOperand || mayBeGuard {
			keys = append(keys, plan.KeyOf(g))
		}
	}
	return keys
}

// Decide implements plan.Reconciler.
func (Kind) Decide(s plan.Snapshot) plan.Plan {
	g := plan.PodGuards.Get(s.View, s.Key)
	if g == nil || g.DeletionTimestamp != nil {
		return plan.Plan{}
	}
	p := newPass(s, g)
	p.removeStrays()
	for _, post := range p.posts {
		p.tend(post)
	}
	p.replaceOne()
	p.keepBudget()
	var result plan.Plan
	// The status goes first, since it has to report on the steps that keep failing.
	result.Then(p.report(&result)...)
	result.Then(p.confirmations...)
	result.Then(p.budgetWrites...)
	result.Then(p.podWrites...)
	return result
}
