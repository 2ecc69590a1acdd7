package admission

import (
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/command"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// Queues is the reconciler that makes the default queue, carries out Commands on queues, and reports their use.
type Queues struct{}

// Name implements plan.Reconciler.
func (Queues) Name() string { return "queue" }

// commandAnnotation names the latest Command that left a queue as it was.
const commandAnnotation = "muster.dev/command"

var (
	gangsByQueue = plan.Deriving(
		plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string { return []string{g.Spec.Queue} }),
		func(g *v1alpha1.Gang) *gangUse {
			return &gangUse{state: g.Status.State, allocated: gang.Parse(g).Allocated()}
		},
	)
	queueCommands = command.For(plan.Queues.Resource)
)

// gangUse is a gang's part of its queue's status.
type gangUse struct {
	state     v1alpha1.GangState
	allocated fit.Amounts
}

// Watches implements plan.Reconciler.
func (Queues) Watches() []plan.Watch {
	queues := plan.Queues.Watch(func(_ plan.View, q *scheduling.Queue) []plan.Key { return []plan.Key{plan.KeyOf(q)} })
	queues.Always = []plan.Key{{Name: scheduling.DefaultQueue}}
	ownQueue := func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return []plan.Key{{Name: g.Spec.Queue}} }
	return []plan.Watch{queues, queueCommands.Watch(), plan.Gangs.Watch(ownQueue, gangsByQueue.TypedIndex)}
}

// Decide implements plan.Reconciler.
func (Queues) Decide(s plan.Snapshot) plan.Plan {
	if q := plan.Queues.Get(s.View, s.Key); q != nil {
		return decideOn(s.View, q)
	}
	if s.Key.Name != scheduling.DefaultQueue {
		return queueCommands.Discard(s.View, s.Key, nil)
	}
	q := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: s.Key.Name}, Spec: scheduling.QueueSpec{Weight: 1}}
	var p plan.Plan
	p.Then(plan.Queues.Create(q))
	return p
}

// decideOn carries out one Command at a time, and stores its effect before it deletes it.
// Opening or closing a queue twice does no harm.
func decideOn(view plan.View, q *scheduling.Queue) (p plan.Plan) {
	var next *bus.Command
	if pending := queueCommands.Pending(view, plan.KeyOf(q)); len(pending) > 0 {
		next = pending[0]
	}
	edited := *q
	edited.Status = queueStatus(gangsByQueue.Derived(view, q.Name), openAfter(q, next))
	if !equality.Semantic.DeepEqual(edited.Status, q.Status) {
		p.Then(plan.Queues.WriteStatus(&edited).Announcing(warnings(q)...))
		p.Unhurried = next == nil && q.Status.State != ""
	} else if next != nil {
		// A late write of an earlier Command must not land after this one.
		changes := plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{commandAnnotation: next.UID}}}
		p.Then(plan.Queues.Patch(q, types.MergePatchType, changes).IfUnchanged(q))
	}
	if next != nil {
		p.Then(plan.Commands.Delete(next))
	}
	return p
}

func isOpen(q *scheduling.Queue) bool {
	return q.Status.State == "" || q.Status.State == scheduling.QueueStateOpen
}

// openAfter takes a Command that may be nil.
func openAfter(q *scheduling.Queue, c *bus.Command) bool {
	if c == nil || !command.Addresses(c, q) {
		return isOpen(q)
	}
	switch bus.Action(c.Action) {
	case bus.OpenQueueAction:
		return true
	case bus.CloseQueueAction:
		return false
	default:
		return isOpen(q)
	}
}

func queueStatus(gangs []*gangUse, open bool) scheduling.QueueStatus {
	status := scheduling.QueueStatus{State: scheduling.QueueStateOpen}
	allocated := fit.Amounts{}
	for _, g := range gangs {
		switch g.state {
		case v1alpha1.GangRunning:
			status.Running++
		case v1alpha1.GangStarting:
			status.Inqueue++
		default:
			status.Pending++
		}
		allocated.Add(g.allocated, 1)
	}
	status.Allocated = allocated.List()
	if !open && len(gangs) > 0 {
		status.State = scheduling.QueueStateClosing
	} else if !open {
		status.State = scheduling.QueueStateClosed
	}
	return status
}
