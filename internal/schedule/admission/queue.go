package admission

import (
	"strings"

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

// Queues is the kind that makes the default queue, carries out Commands on queues, and reports their use.
type Queues struct{}

// Name implements plan.Reconciler.
func (Queues) Name() string { return "queue" }

var (
	gangsByQueue  = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string { return []string{g.Spec.Queue} })
	queueCommands = command.For(plan.Queues.Resource)
)

// Watches implements plan.Reconciler.
func (Queues) Watches() []plan.Watch {
	queues := plan.Queues.Watch(func(_ plan.View, q *scheduling.Queue) []plan.Key { return []plan.Key{plan.KeyOf(q)} })
	queues.Always = []plan.Key{{Name: scheduling.DefaultQueue}}
	return []plan.Watch{
		queues,
		queueCommands.Watch(),
		plan.Gangs.Watch(
			func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return []plan.Key{{Name: g.Spec.Queue}} },
			gangsByQueue,
		),
	}
}

// Decide implements plan.Reconciler.
func (Queues) Decide(s plan.Snapshot) plan.Plan {
	var p plan.Plan
	q := plan.Queues.Get(s.View, s.Key)
	switch {
	case q == nil && s.Key.Name == scheduling.DefaultQueue:
		p.Then(
			plan.Queues.Create(
				&scheduling.Queue{
					ObjectMeta: metav1.ObjectMeta{Name: s.Key.Name},
					Spec:       scheduling.QueueSpec{Weight: 1},
				},
			),
		)
		return p
	case q == nil:
		return queueCommands.Discard(s.View, s.Key, nil)
	}
	open := isOpen(q)
	commands := queueCommands.Pending(s.View, s.Key)
	var done []plan.Effect
	// One at a time, and stored before it is deleted. Opening or closing twice does no harm.
	for _, c := range commands[:min(1, len(commands))] {
		if action := bus.Action(
			c.Action,
		); command.Addresses(c, q) &&
			(action == bus.OpenQueueAction || action == bus.CloseQueueAction) {
			open = action == bus.OpenQueueAction
		}
		done = append(done, plan.Commands.Delete(c))
	}
	edited := *q
	edited.Status = queueStatus(gangsByQueue.Find(s.View, q.Name), open)
	if !equality.Semantic.DeepEqual(edited.Status, q.Status) {
		p.Then(plan.Queues.WriteStatus(&edited).Announcing(warnings(q)...))
		p.Unhurried = len(done) == 0 && q.Status.State != ""
	} else if len(done) > 0 {
		// A late write of an earlier Command must not land after this one.
		p.Then(
			plan.Queues.Patch(q, types.MergePatchType, plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{"muster.dev/command": commands[0].UID}}}).
				IfUnchanged(q),
		)
	}
	p.Then(done...)
	return p
}

func isOpen(q *scheduling.Queue) bool {
	return q.Status.State == "" || q.Status.State == scheduling.QueueStateOpen
}

func queueStatus(gangs []*v1alpha1.Gang, open bool) scheduling.QueueStatus {
	status := scheduling.QueueStatus{State: scheduling.QueueStateOpen}
	allocated := fit.Amounts{}
	for _, g := range gangs {
		switch g.Status.State {
		case v1alpha1.GangRunning:
			status.Running++
		case v1alpha1.GangStarting:
			status.Inqueue++
		default:
			status.Pending++
		}
		allocated.Add(gang.Parse(g).Allocated(), 1)
	}
	status.Allocated = allocated.List()
	if !open && len(gangs) > 0 {
		status.State = scheduling.QueueStateClosing
	} else if !open {
		status.State = scheduling.QueueStateClosed
	}
	return status
}

func requiresNodeGroups(q *scheduling.Queue) bool {
	a := q.Spec.Affinity
	return a != nil &&
		((a.NodeGroupAffinity != nil && len(a.NodeGroupAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0) ||
			(a.NodeGroupAntiAffinity != nil && len(a.NodeGroupAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0))
}

// IgnoredFields returns the fields that are set on a queue and that Muster does not honour.
func IgnoredFields(q *scheduling.Queue) (fields []string) {
	for _, field := range []struct {
		name string
		set  bool
	}{
		{name: "spec.guarantee", set: len(q.Spec.Guarantee.Resource) > 0}, {name: "spec.deserved", set: len(q.Spec.Deserved) > 0},
		{name: "spec.parent", set: q.Spec.Parent != "" && q.Spec.Parent != "root"}, {name: "spec.affinity", set: q.Spec.Affinity != nil},
		{name: "spec.reclaimable", set: q.Spec.Reclaimable != nil && *q.Spec.Reclaimable}, {name: "spec.type", set: q.Spec.Type != ""},
		{name: "spec.extendClusters", set: len(q.Spec.ExtendClusters) > 0}, {name: "spec.dequeueStrategy", set: q.Spec.DequeueStrategy == scheduling.DequeueStrategyFIFO},
	} {
		if field.set {
			fields = append(fields, field.name)
		}
	}
	return fields
}

// warnings go with every status write. The event recorder folds repeats, and nothing else knows when the spec has
// changed.
func warnings(q *scheduling.Queue) []plan.Event {
	if fields := IgnoredFields(q); len(fields) > 0 {
		return []plan.Event{plan.Warning(q, "NotHonoured", "Muster does not honour "+strings.Join(fields, ", "))}
	}
	return nil
}
