package podguard

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// pass is the working state of one decision.
type pass struct {
	snapshot plan.Snapshot
	spec     *v1alpha1.PodGuard
	// nodes is how many nodes the nodeSelector matches.
	nodes int
	// posts is empty if there is no quorum to protect.
	posts []*post
	// strays are the guards that have no post.
	strays []*corev1.Pod
	// budget is nil unless the PodGuard's own exists.
	budget *policyv1.PodDisruptionBudget

	problems                               []v1alpha1.GuardProblem
	confirmations, budgetWrites, podWrites []plan.Effect
	// confirmed has the targets of the confirmations.
	confirmed map[plan.Ref]bool
	// opening is set if this pass opens a guard's readiness gate.
	opening bool
}

// post is a node that should have a guard, with the pods that it has. Either may be nil.
type post struct {
	node           *corev1.Node
	guard, operand *corev1.Pod
	// wanted is the guard that the node should have. It is nil while the operand's address is unknown.
	wanted *corev1.Pod
}

func newPass(s plan.Snapshot, g *v1alpha1.PodGuard) *pass {
	p := &pass{snapshot: s, spec: g, confirmed: map[plan.Ref]bool{}, strays: guardPods.Find(s.View, string(g.UID))}
	if budget := plan.Budgets.Get(s.View, budgetKey(g)); budget != nil && metav1.IsControlledBy(budget, g) {
		p.budget = budget
	}
	operands, err := metav1.LabelSelectorAsSelector(&g.Spec.Selector)
	if err != nil {
		operands = labels.Nothing()
		p.note(plan.PodGuards.Ref(g), invalidSelector, "spec.selector: "+err.Error())
	}
	nodeSelector := labels.SelectorFromValidatedSet(g.Spec.NodeSelector)
	unselected := func(n *corev1.Node) bool { return !nodeSelector.Matches(labels.Set(n.Labels)) }
	nodes := slices.DeleteFunc(plan.Nodes.All(s.View), unselected)
	p.nodes = len(nodes)
	if p.single() {
		return p
	}
	byName := map[string]*corev1.Pod{}
	for _, pod := range p.strays {
		byName[pod.Name] = pod
	}
	for _, node := range nodes {
		at := &post{node: node, guard: byName[guardName(g, node.Name)], operand: p.findOperand(node, operands)}
		at.wanted = newGuard(g, node, at.operand)
		p.posts = append(p.posts, at)
		delete(byName, guardName(g, node.Name))
	}
	p.strays = slices.DeleteFunc(p.strays, func(pod *corev1.Pod) bool { return byName[pod.Name] == nil })
	return p
}

// single reports whether there is at most one node, and so no quorum to protect.
func (p *pass) single() bool { return p.nodes <= 1 && p.spec.Spec.MinAvailable == 0 }

// findOperand prefers a pod that is staying to one that is being replaced.
func (p *pass) findOperand(node *corev1.Node, selector labels.Selector) (operand *corev1.Pod) {
	for _, pod := range neighbours.Find(p.snapshot.View, p.spec.Namespace+"/"+node.Name) {
		if selector.Matches(labels.Set(pod.Labels)) && (operand == nil || operand.DeletionTimestamp != nil) {
			operand = pod
		}
	}
	return operand
}

func cordoned(node *corev1.Node) bool {
	isCordon := func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable }
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, isCordon)
}

func nodeReady(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// confirm makes the writes wait for a live read that agrees with the view about an object.
func (p *pass) confirm(ref plan.Ref) {
	if p.confirmed[ref] {
		return
	}
	p.confirmed[ref] = true
	effect := ref.Resource.ConfirmAbsent(ref.Key)
	if obj := p.snapshot.View.Get(ref); obj != nil {
		effect = ref.Resource.Confirm(obj).IfUnchanged(obj)
	}
	p.confirmations = append(p.confirmations, effect)
}

func nodeRef(name string) plan.Ref {
	return plan.Ref{Resource: plan.Nodes.Resource, Key: plan.Key{Name: name}}
}

// confirmSpec confirms the PodGuard itself. A status write has the same precondition, and replaces this read.
func (p *pass) confirmSpec() { p.confirm(plan.PodGuards.Ref(p.spec)) }

func (p *pass) removeStrays() {
	for _, pod := range p.strays {
		if pod.DeletionTimestamp == nil {
			p.confirmSpec()
			p.confirm(nodeRef(pod.Spec.NodeName))
			p.podWrites = append(p.podWrites, plan.Pods.Delete(pod))
		}
	}
}
