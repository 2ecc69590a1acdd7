package podguard

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// pass is the working state of one decision.
type pass struct {
	snapshot plan.Snapshot
	spec     *v1alpha1.PodGuard
	// nodes is how many match. posts is empty if there is nothing to protect.
	nodes int
	posts []*post
	// strays are the guards that have no post.
	strays []*corev1.Pod
	// budget is nil unless the PodGuard's own exists.
	budget *policyv1.PodDisruptionBudget

	problems                               []v1alpha1.GuardProblem
	confirmations, budgetWrites, podWrites []plan.Effect
	// opening is set if a guard is about to be able to count.
	opening bool
}

// post is a node that is to be guarded. Its pods may be nil.
type post struct {
	node           *corev1.Node
	guard, operand *corev1.Pod
	// wanted is nil while the operand's address is unknown.
	wanted *corev1.Pod
}

func newPass(s plan.Snapshot, g *v1alpha1.PodGuard) *pass {
	p := &pass{snapshot: s, spec: g, strays: guardPods.Find(s.View, string(g.UID))}
	if budget := plan.Budgets.Get(s.View, budgetKey(g)); budget != nil && metav1.IsControlledBy(budget, g) {
		p.budget = budget
	}
	operands, err := metav1.LabelSelectorAsSelector(&g.Spec.Selector)
	if err != nil {
		operands = labels.Nothing()
		p.note(plan.PodGuards.Ref(g), "InvalidSelector", "spec.selector: "+err.Error())
	}
	nodeSelector := labels.SelectorFromValidatedSet(g.Spec.NodeSelector)
	nodes := slices.DeleteFunc(
		plan.Nodes.All(s.View),
		func(n *corev1.Node) bool { return !nodeSelector.Matches(labels.Set(n.Labels)) },
	)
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
		at.wanted, p.posts = newGuard(g, node, at.operand), append(p.posts, at)
		delete(byName, guardName(g, node.Name))
	}
	p.strays = slices.DeleteFunc(p.strays, func(pod *corev1.Pod) bool { return byName[pod.Name] == nil })
	return p
}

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
	return node.Spec.Unschedulable ||
		slices.ContainsFunc(
			node.Spec.Taints,
			func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable },
		)
}

func nodeReady(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
}

// confirm makes the writes wait for a live read that shows an object as the view has it, or absent like there.
func (p *pass) confirm(ref plan.Ref) {
	if slices.ContainsFunc(p.confirmations, func(e plan.Effect) bool { return e.Target == ref }) {
		return
	}
	effect := ref.Resource.ConfirmAbsent(ref.Key)
	if obj := p.snapshot.View.Get(ref); obj != nil {
		effect = ref.Resource.Confirm(obj).IfUnchanged(obj)
	}
	p.confirmations = append(p.confirmations, effect)
}

func nodeRef(name string) plan.Ref {
	return plan.Ref{Resource: plan.Nodes.Resource, Key: plan.Key{Name: name}}
}

// confirmSpec is dropped if the status is written, which has the same precondition.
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

func (at *post) outdated() bool {
	return at.wanted != nil &&
		(at.guard.Annotations[hashAnnotation] != at.wanted.Annotations[hashAnnotation] || at.guard.Labels[Label] != at.wanted.Labels[Label])
}

func (at *post) ready() bool {
	return at.guard != nil && tracking.Active(at.guard) && tracking.Ready(at.guard)
}

func (p *pass) tend(at *post) {
	p.noteOperand(at)
	switch guard := at.guard; {
	case guard == nil:
		p.create(at)
	case guard.DeletionTimestamp != nil && !cordoned(at.node) && nodeReady(at.node):
		p.note(
			plan.Pods.Ref(guard),
			"GuardTerminating",
			"The guard "+guard.Name+" has to be gone before it can be replaced",
		)
	case guard.DeletionTimestamp != nil:
	case tracking.Ended(guard):
		p.podWrites = append(p.podWrites, plan.Pods.Delete(guard))
	case cordoned(at.node) && !gateOpen(guard) && p.sparesUnready(guard):
		// It came too late for the drain to see. Any other guard stays, since deleting it would bypass the budget.
		p.podWrites = append(p.podWrites, plan.Pods.Evict(guard))
	case cordoned(at.node):
	case at.outdated() && !at.ready():
		// If it has turned Ready behind a stale view, this conflicts.
		p.podWrites = append(p.podWrites, plan.Pods.Delete(guard).IfUnchanged(guard))
	case !gateOpen(guard):
		// A drain that starts after this read sees the guard.
		p.confirm(nodeRef(at.node.Name))
		p.opening = true
		condition := plan.Fields{
			"type":               readinessGate,
			"status":             corev1.ConditionTrue,
			"lastTransitionTime": metav1.NewTime(p.snapshot.Now),
		}
		p.podWrites = append(
			p.podWrites,
			plan.Pods.PatchStatus(
				guard,
				types.StrategicMergePatchType,
				plan.Fields{"status": plan.Fields{"conditions": []plan.Fields{condition}}},
			),
		)
	}
}

func (p *pass) noteOperand(at *post) {
	switch {
	case cordoned(at.node) || !nodeReady(at.node):
	case at.operand == nil:
		p.note(nodeRef(at.node.Name), "MissingOperand", "No pod on node "+at.node.Name+" matches the selector")
	case at.wanted == nil:
		p.note(
			nodeRef(at.node.Name),
			"MissingPodIP",
			"The operand "+at.operand.Name+" on node "+at.node.Name+" has no IP address",
		)
	}
}

func (p *pass) create(at *post) {
	switch {
	case cordoned(at.node) || at.operand == nil || at.wanted == nil:
	case plan.Pods.Get(p.snapshot.View, plan.KeyOf(at.wanted)) != nil:
		p.note(plan.Pods.Ref(at.wanted), "NameTaken", "The pod "+at.wanted.Name+" exists, and is not this PodGuard's")
	default:
		p.podWrites = append(p.podWrites, plan.Pods.Create(at.wanted))
	}
}

// replaceOne evicts an outdated guard, once the last replacement is Ready and the budget has room.
func (p *pass) replaceOne() {
	settling := slices.ContainsFunc(
		p.posts,
		func(at *post) bool { return at.guard != nil && !cordoned(at.node) && !at.ready() },
	)
	if settling || len(p.podWrites) > 0 || p.budget == nil || p.budget.Status.DisruptionsAllowed == 0 {
		return
	}
	if i := slices.IndexFunc(
		p.posts,
		func(at *post) bool { return at.ready() && !cordoned(at.node) && at.outdated() },
	); i >= 0 {
		p.podWrites = append(p.podWrites, plan.Pods.Evict(p.posts[i].guard))
	}
}
