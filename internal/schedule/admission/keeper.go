package admission

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// GangController is the kind that looks after one placed gang: it ungates the pods, gives seats
// up, and takes the gang back.
//
// Two rules keep a pin that lands late from meeting a seat that was given up. Every pin
// follows a conditional write to the Gang. And before a seat goes, its gated pod is fenced.
type GangController struct{}

// Name implements plan.Reconciler.
func (GangController) Name() string { return "gang" }

var gangsByNode = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) (nodes []string) {
	for _, set := range g.Status.PodSets {
		nodes = slices.AppendSeq(nodes, maps.Keys(set.Seats))
	}
	return nodes
})

// Watches implements plan.Reconciler.
func (GangController) Watches() []plan.Watch {
	return append(
		fit.Watches(nil),
		plan.Gangs.Watch(
			func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return []plan.Key{plan.KeyOf(g)} },
			gangsByNode,
		),
		plan.Nodes.Watch(
			func(view plan.View, node *corev1.Node) []plan.Key { return gangsByNode.Keys(view, node.Name) },
		),
		plan.Pods.Watch(func(_ plan.View, pod *corev1.Pod) []plan.Key {
			if name, _ := gang.SeatOf(pod); name != "" {
				return []plan.Key{{Namespace: pod.Namespace, Name: name}}
			}
			return nil
		}, gang.LivePods, podsByNode),
	)
}

// keeping is the working state of one decision about a gang.
type keeping struct {
	*gang.Roster
	view     plan.View
	failures []plan.FailedEffect
	now      time.Time
	// fences go before the Gang is written, and actions after.
	fences, actions []plan.Effect
	result          plan.Plan
}

// Decide implements plan.Reconciler.
func (GangController) Decide(s plan.Snapshot) plan.Plan {
	g := plan.Gangs.Get(s.View, s.Key)
	if g == nil {
		return plan.Plan{}
	}
	k := &keeping{Roster: gang.RosterOf(s.View, g), view: s.View, failures: s.FailedEffects, now: s.Now}
	switch {
	case g.DeletionTimestamp != nil:
		k.letGo()
	case metav1.GetControllerOfNoCopy(g) == nil:
		k.result.Then(plan.Gangs.Delete(g))
	case k.Open() && g.Status.PlacedAt != nil:
		k.keep()
	case k.Open():
		// Someone has deleted an earlier Gang of this name, whose pinned pods may never be bound.
		k.watchBinds()
		k.result.Then(k.actions...)
	}
	return k.result
}

func (k *keeping) letGo() {
	if !slices.Contains(k.Gang.Finalizers, tracking.Finalizer) {
		return
	}
	for _, set := range k.Sets {
		k.vacateAll(set)
	}
	k.result.Then(k.fences...)
	k.result.Then(tracking.ReleaseCustom(plan.Gangs.Resource, k.Gang))
}

func (k *keeping) keep() {
	for _, set := range k.Sets {
		k.vacateUseless(set)
	}
	pins := k.pins()
	k.watchDeadlines()
	if k.Open() {
		k.actions = append(k.actions, pins...)
		k.summarise()
	}
	k.result.Then(k.fences...)
	if edited := k.Edited(); !equality.Semantic.DeepEqual(edited.Status, k.Gang.Status) {
		k.result.Then(plan.Gangs.WriteStatus(edited).Reaching(plan.TakenBack, !k.Open()))
	} else if len(k.actions) > 0 {
		k.result.Then(gang.Fence(plan.Gangs.Resource, k.Gang))
	}
	k.result.Then(k.actions...)
}

func (k *keeping) vacate(set *gang.Set, member int) {
	delete(set.Seats, member)
	for _, pod := range set.Pods[member] {
		// No pin has been sent before the release.
		if tracking.Gated(pod) && set.Released {
			k.fences = append(k.fences, gang.Fence(plan.Pods.Resource, pod))
		}
	}
}

func (k *keeping) vacateAll(set *gang.Set) {
	for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
		k.vacate(set, member)
	}
}

// vacateUseless gives up the seats that the job no longer wants, and those without an active pod on nodes that have
// gone or changed.
func (k *keeping) vacateUseless(set *gang.Set) {
	var idle []int
	var nodes []string
	for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
		if !set.Wanted.Has(member) || slices.ContainsFunc(set.Pods[member], newlyRecalled) {
			k.vacate(set, member)
		} else if !set.Occupied(member) || !slices.ContainsFunc(set.Pods[member], tracking.Active) {
			idle = append(idle, member)
			nodes = append(nodes, set.Seats[member])
		}
	}
	if len(idle) == 0 {
		return
	}
	suits := fit.New(k.view, k.nodes(nodes), nil).Suits(set.Shape())
	for _, member := range idle {
		if !suits(set.Seats[member]) {
			k.vacate(set, member)
		}
	}
}

func newlyRecalled(pod *corev1.Pod) bool { return gang.Recalled(pod) && pod.DeletionTimestamp == nil }

func (k *keeping) nodes(names []string) (nodes []*corev1.Node) {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if node := plan.Nodes.Get(k.view, plan.Key{Name: name}); node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (k *keeping) lacksSeats() bool {
	return slices.ContainsFunc(k.Sets, func(s *gang.Set) bool { return len(s.Unseated(s.Needed)) > 0 })
}

func (k *keeping) summarise() {
	k.Status.State = v1alpha1.GangRunning
	if k.Status.IncompleteSince != nil {
		k.Status.State = v1alpha1.GangStarting
	}
	if k.AllSeated() {
		k.Status.Reason = ""
		k.Status.Message = ""
	}
}
