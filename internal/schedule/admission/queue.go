package admission

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/command"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

// Queues is the reconciler that makes the built-in queues, carries out Commands on queues, and reports their use and
// their problems.
type Queues struct{}

// Name implements plan.Reconciler.
func (Queues) Name() string { return "queue" }

// commandAnnotation names the latest Command that left a queue as it was.
const commandAnnotation = "muster.dev/command"

// builtIn are the queues that always exist.
var builtIn = []plan.Key{{Name: scheduling.DefaultQueue}, {Name: queues.Root}}

var (
	gangsByQueue = plan.Deriving(
		plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string { return []string{g.Spec.Queue} }),
		func(g *v1alpha1.Gang) *gangUse {
			use := &gangUse{state: g.Status.State, allocated: gang.Parse(g).Allocated()}
			if use.state == v1alpha1.GangWaiting && g.Status.AdmittedAt != nil {
				// Volcano counts a group that is admitted on sums as in the queue.
				use.state = v1alpha1.GangStarting
			}
			return use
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
	upward := plan.Queues.Watch(selfAndParent, queuesByParent)
	upward.Always = builtIn
	downward := plan.Queues.Watch(descendants)
	downward.Ignores = sameRules
	ownQueue := func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return []plan.Key{{Name: g.Spec.Queue}} }
	return []plan.Watch{upward, downward, queueCommands.Watch(), plan.Gangs.Watch(ownQueue, gangsByQueue.TypedIndex)}
}

// Decide implements plan.Reconciler.
func (Queues) Decide(s plan.Snapshot) plan.Plan {
	if q := plan.Queues.Get(s.View, s.Key); q != nil {
		return decideOn(s.View, q)
	}
	if !slices.Contains(builtIn, s.Key) {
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
	node := inFamily(view, q)
	edited := *q
	edited.Status = queueStatus(view, node, openAfter(q, next))
	if !equality.Semantic.DeepEqual(edited.Status, q.Status) {
		p.Then(plan.Queues.WriteStatus(&edited))
		p.Unhurried = next == nil && q.Status.State != ""
	} else if next != nil {
		// A late write of an earlier Command must not land after this one.
		p.Then(annotateQueue(q, commandAnnotation, next.UID).IfUnchanged(q))
	}
	if next != nil {
		p.Then(plan.Commands.Delete(next).Announcing(refusalOfCommand(q, next)...))
	}
	// This comes last, so that a queue with no room for another annotation still gets its status.
	p.Then(reportProblems(q, node)...)
	return p
}

// annotateQueue removes the annotation if the value is nil.
func annotateQueue(q *scheduling.Queue, name string, value any) plan.Effect {
	changes := plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{name: value}}}
	return plan.Queues.Patch(q, types.MergePatchType, changes)
}

func refusalOfCommand(q *scheduling.Queue, c *bus.Command) []plan.Event {
	if q.Name != queues.Root || bus.Action(c.Action) != bus.CloseQueueAction {
		return nil
	}
	return []plan.Event{plan.Warning(q, notHonoured, "The root cannot be closed; close the queues below it")}
}

// openAfter takes a Command that may be nil.
func openAfter(q *scheduling.Queue, c *bus.Command) bool {
	if c == nil || !command.Addresses(c, q) || q.Name == queues.Root {
		return queues.IsOpen(q)
	}
	switch bus.Action(c.Action) {
	case bus.OpenQueueAction:
		return true
	case bus.CloseQueueAction:
		return false
	default:
		return queues.IsOpen(q)
	}
}

// queueStatus adds up the queue's own gangs and its children's statuses. So a change of one gang costs the queues above
// it only a look at their children, however many gangs those have.
func queueStatus(view plan.View, node *queues.Queue, open bool) scheduling.QueueStatus {
	status := scheduling.QueueStatus{State: scheduling.QueueStateOpen}
	allocated := fit.Amounts{}
	for _, g := range gangsByQueue.Derived(view, node.Name) {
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
	for _, child := range node.Children {
		below := plan.Queues.Get(view, plan.Key{Name: child.Name}).Status
		status.Running += below.Running
		status.Inqueue += below.Inqueue
		status.Pending += below.Pending
		status.Allocated = quota.Add(status.Allocated, below.Allocated)
	}
	if !open && status.Running+status.Inqueue+status.Pending > 0 {
		status.State = scheduling.QueueStateClosing
	} else if !open {
		status.State = scheduling.QueueStateClosed
	}
	return status
}
