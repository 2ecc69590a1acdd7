package podguard

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// outdated reports whether the guard differs from the one that the node should have.
func (at *post) outdated() bool {
	if at.wanted == nil {
		return false
	}
	sameSpec := at.guard.Annotations[hashAnnotation] == at.wanted.Annotations[hashAnnotation]
	return !sameSpec || at.guard.Labels[Label] != at.wanted.Labels[Label]
}

func (at *post) ready() bool {
	return at.guard != nil && tracking.Active(at.guard) && tracking.Ready(at.guard)
}

// inService reports whether the node should have a running operand and guard.
func (at *post) inService() bool { return !cordoned(at.node) && nodeReady(at.node) }

func (p *pass) writePod(effect plan.Effect) { p.podWrites = append(p.podWrites, effect) }

// tend plans the next move for one node's guard.
func (p *pass) tend(at *post) {
	if at.inService() {
		p.noteProblems(at)
	}
	guard := at.guard
	if guard == nil {
		p.create(at)
		return
	}
	if guard.DeletionTimestamp != nil {
		return
	}
	switch {
	case tracking.Ended(guard):
		p.writePod(plan.Pods.Delete(guard))
	case cordoned(at.node):
		// A guard whose gate is closed came too late for the drain to see it. Any other guard is the drain's to evict.
		if !gateOpen(guard) && p.sparesUnready(guard) {
			p.writePod(plan.Pods.Evict(guard))
		}
	case at.outdated() && !at.ready():
		// If it has turned Ready behind a stale view, this conflicts.
		p.writePod(plan.Pods.Delete(guard).IfUnchanged(guard))
	case !gateOpen(guard):
		p.openGate(at)
	}
}

// openGate lets a guard turn Ready, once a live read shows its node schedulable. Every drain that starts after that
// read sees the guard.
func (p *pass) openGate(at *post) {
	p.confirm(nodeRef(at.node.Name))
	p.opening = true
	condition := plan.Fields{
		"type":               readinessGate,
		"status":             corev1.ConditionTrue,
		"lastTransitionTime": metav1.NewTime(p.snapshot.Now),
	}
	changes := plan.Fields{"status": plan.Fields{"conditions": []plan.Fields{condition}}}
	p.writePod(plan.Pods.PatchStatus(at.guard, types.StrategicMergePatchType, changes))
}

func (p *pass) noteProblems(at *post) {
	node := at.node.Name
	if at.operand == nil {
		p.note(nodeRef(node), missingOperand, "No pod on node "+node+" matches the selector")
	} else if at.wanted == nil {
		p.note(nodeRef(node), missingPodIP, "The operand "+at.operand.Name+" on node "+node+" has no IP address")
	}
	if guard := at.guard; guard != nil && guard.DeletionTimestamp != nil {
		message := "The guard " + guard.Name + " has to be gone before it can be replaced"
		p.note(plan.Pods.Ref(guard), guardTerminating, message)
	}
}

func (p *pass) create(at *post) {
	if cordoned(at.node) || at.operand == nil || at.wanted == nil {
		return
	}
	if plan.Pods.Get(p.snapshot.View, plan.KeyOf(at.wanted)) != nil {
		message := "The pod " + at.wanted.Name + " exists, and is not this PodGuard's"
		p.note(plan.Pods.Ref(at.wanted), tracking.NameTaken, message)
		return
	}
	p.writePod(plan.Pods.Create(at.wanted))
}

// replaceOne evicts an outdated guard, once the last replacement is Ready and the budget has room.
func (p *pass) replaceOne() {
	settling := func(at *post) bool { return at.guard != nil && !cordoned(at.node) && !at.ready() }
	if slices.ContainsFunc(p.posts, settling) || len(p.podWrites) > 0 {
		return
	}
	if p.budget == nil || p.budget.Status.DisruptionsAllowed == 0 {
		return
	}
	replaceable := func(at *post) bool { return at.ready() && !cordoned(at.node) && at.outdated() }
	if i := slices.IndexFunc(p.posts, replaceable); i >= 0 {
		p.writePod(plan.Pods.Evict(p.posts[i].guard))
	}
}
