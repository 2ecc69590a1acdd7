package podguard

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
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

// minAvailable returns the minimum that the budget should have.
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

// keepBudget creates, updates or deletes the budget, so that it covers the nodes that are guarded.
func (p *pass) keepBudget() {
	var names []string
	for _, at := range p.posts {
		names = append(names, at.node.Name)
	}
	switch {
	case p.single():
		p.dropBudget()
	case p.budget == nil:
		p.createBudget(names)
	default:
		p.updateBudget(p.minAvailable(), names)
	}
}

// dropBudget deletes the budget once the last guard is gone.
func (p *pass) dropBudget() {
	if p.budget == nil || len(p.strays) > 0 {
		return
	}
	p.confirmLoosening(nil)
	p.budgetWrites = append(p.budgetWrites, plan.Budgets.Delete(p.budget).IfUnchanged(p.budget))
}

func (p *pass) createBudget(names []string) {
	key := budgetKey(p.spec)
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       key.Namespace,
			Name:            key.Name,
			OwnerReferences: []metav1.OwnerReference{owner.Reference(p.spec)},
		},
	}
	p.budgetWrites = append(p.budgetWrites, plan.Budgets.Create(p.fill(budget, p.minAvailable(), names)))
}

func (p *pass) updateBudget(minimum int, names []string) {
	if len(p.strays) > 0 {
		// The budget still counts stray guards as healthy, so its minimum must cover them too.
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
		// An earlier write that lowers the minimum may still be on its way. This fence makes it conflict.
		edited.Annotations["muster.dev/fence"] = edited.ResourceVersion
	}
	if !equality.Semantic.DeepEqual(edited, p.budget) {
		p.budgetWrites = append(p.budgetWrites, plan.Budgets.Update(edited))
	}
}

// confirmLoosening makes a lower budget wait for live reads of the PodGuard, and of each node that it no longer counts.
func (p *pass) confirmLoosening(names []string) {
	p.confirmSpec()
	counted := sets.New(names...)
	for name := range strings.FieldsSeq(p.budget.Annotations[nodesAnnotation]) {
		// Anyone may have edited the list, and the read of a name that no node can have would fail for ever.
		if !counted.Has(name) && len(content.IsDNS1123Subdomain(name)) == 0 {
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
		MinAvailable:               new(intstr.FromInt(minimum)),
		Selector:                   &metav1.LabelSelector{MatchLabels: map[string]string{Label: string(p.spec.UID)}},
		UnhealthyPodEvictionPolicy: new(cmp.Or(p.spec.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget)),
	}
	return budget
}

// sparesUnready reports whether the budget would allow the eviction of a guard that is not Ready. Muster does not
// try otherwise, because it would have to retry and report a refusal that is no fault.
func (p *pass) sparesUnready(guard *corev1.Pod) bool {
	alwaysAllowed := p.spec.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	if p.budget == nil || alwaysAllowed || guard.Status.Phase == corev1.PodPending {
		return true
	}
	status := p.budget.Status
	healthy := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	return healthy || status.DisruptionsAllowed > 0
}
