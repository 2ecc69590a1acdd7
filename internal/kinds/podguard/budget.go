package podguard

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

const (
	// nodesAnnotation lists the nodes that a budget was computed for, so that the loss of one can be confirmed.
	nodesAnnotation = "muster.dev/nodes"
	longestNodeList = 200 << 10
)

func budgetKey(g *v1alpha1.PodGuard) plan.Key {
	return plan.Key{Namespace: g.Namespace, Name: shorten(g.Name + "-guard")}
}

func (p *pass) minAvailable() int {
	if p.single() {
		return 0
	}
	return max(p.nodes-int(ptr.Deref(p.spec.Spec.MaxUnavailable, 1)), int(p.spec.Spec.MinAvailable), 0)
}

func (p *pass) storedMinimum() int {
	if p.budget == nil || p.budget.Spec.MinAvailable == nil {
		return 0
	}
	return p.budget.Spec.MinAvailable.IntValue()
}

func (p *pass) keepBudget() {
	var names []string
	for _, at := range p.posts {
		names = append(names, at.node.Name)
	}
	minimum := p.minAvailable()
	switch {
	case p.single() && (p.budget == nil || len(p.strays) > 0):
	case p.single():
		p.confirmLoosening(names)
		p.budgetWrites = append(p.budgetWrites, plan.Budgets.Delete(p.budget).IfUnchanged(p.budget))
	case p.budget == nil:
		key := budgetKey(p.spec)
		budget := &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:       key.Namespace,
				Name:            key.Name,
				OwnerReferences: []metav1.OwnerReference{owner.Reference(p.spec)},
			},
		}
		p.budgetWrites = append(p.budgetWrites, plan.Budgets.Create(p.fill(budget, minimum, names)))
	default:
		p.updateBudget(minimum, names)
	}
}

func (p *pass) updateBudget(minimum int, names []string) {
	if len(p.strays) > 0 {
		// They still count as healthy, so the number must cover them too.
		for _, pod := range p.strays {
			names = append(names, pod.Spec.NodeName)
		}
		minimum = max(minimum, len(names)-int(ptr.Deref(p.spec.Spec.MaxUnavailable, 1)), p.storedMinimum())
	}
	if minimum < p.storedMinimum() {
		p.confirmLoosening(names)
	}
	edited := p.fill(p.budget.DeepCopy(), minimum, names)
	if p.opening {
		// A write that would lower the number may still be on its way. After this one it conflicts.
		edited.Annotations["muster.dev/fence"] = edited.ResourceVersion
	}
	if !equality.Semantic.DeepEqual(edited, p.budget) {
		p.budgetWrites = append(p.budgetWrites, plan.Budgets.Update(edited))
	}
}

func (p *pass) confirmLoosening(names []string) {
	p.confirmSpec()
	for name := range strings.FieldsSeq(p.budget.Annotations[nodesAnnotation]) {
		if !slices.Contains(names, name) {
			p.confirm(nodeRef(name))
		}
	}
}

func (p *pass) fill(budget *policyv1.PodDisruptionBudget, minimum int, names []string) *policyv1.PodDisruptionBudget {
	list := strings.Join(slices.Sorted(slices.Values(names)), " ")
	if len(list) > longestNodeList {
		list = list[:strings.LastIndex(list[:longestNodeList], " ")]
	}
	metav1.SetMetaDataAnnotation(&budget.ObjectMeta, nodesAnnotation, list)
	budget.Spec = policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(
			intstr.FromInt(minimum),
		),
		Selector:                   &metav1.LabelSelector{MatchLabels: map[string]string{Label: string(p.spec.UID)}},
		UnhealthyPodEvictionPolicy: new(cmp.Or(p.spec.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget)),
	}
	return budget
}

// sparesUnready reports whether the budget would let a guard go that is not Ready. A refusal for its sake is no fault
// to retry and report.
func (p *pass) sparesUnready(guard *corev1.Pod) bool {
	if p.budget == nil || guard.Status.Phase == corev1.PodPending ||
		p.spec.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow {
		return true
	}
	status := p.budget.Status
	return status.DisruptionsAllowed > 0 ||
		(status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0)
}
