package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// A decision reads all gangs, nodes and pods, of which few have changed since the last. So the view keeps them parsed.
var (
	allGangs = plan.Deriving(plan.Gangs.IndexBy(func(*v1alpha1.Gang) []string { return []string{all} }), parseGang)
	allNodes = plan.Deriving(plan.Nodes.IndexBy(func(*corev1.Node) []string { return []string{all} }), fit.NewNode)
	// podsWithRoom files each pod under its node too. It keeps the foreign pods that have none apart.
	podsWithRoom = plan.Deriving(plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		if node := roomOf(pod); node != "" && gang.Live(pod) {
			return []string{all, node}
		}
		if !gang.Enrolled(pod) && gang.Live(pod) {
			return []string{unscheduled}
		}
		return nil
	}), parsePod)
)

// unscheduled is no valid name of a node.
const unscheduled = "(none)"

// roomOf returns the node on which a pod has room, or "". The scheduler keeps room for a pod that it has nominated.
func roomOf(pod *corev1.Pod) string {
	if node := gang.NodeOf(pod); node != "" || gang.Enrolled(pod) {
		return node
	}
	return pod.Status.NominatedNodeName
}

type parsedPod struct {
	policy.Pod
	gang      plan.Key
	seat      gang.Seat
	nominated bool
}

func parsePod(pod *corev1.Pod) *parsedPod {
	_, seat := gang.SeatOf(pod)
	return &parsedPod{
		Pod:       policy.Pod{Shape: fit.ShapeOf(pod), Node: roomOf(pod)},
		gang:      gang.KeyOf(pod),
		seat:      seat,
		nominated: gang.NodeOf(pod) == "",
	}
}

// survey turns the view into the policy's input.
func survey(s plan.Snapshot, gangs []*parsedGang, storage []policy.Storage) policy.Input {
	in := policy.Input{
		Now:     s.Now,
		Nodes:   allNodes.Derived(s.View, all),
		Catalog: s.View,
		Queues:  map[string]policy.Queue{},
		Quotas:  map[string][]*corev1.ResourceQuota{},
		Gangs:   make([]policy.Gang, len(gangs)),
	}
	for _, q := range plan.Queues.All(s.View) {
		in.Queues[q.Name] = rulesOf(q)
	}
	// Without the list, a quota shows when a create is refused, and the gang is taken back whole.
	if s.View.Listed(plan.Quotas.Resource) {
		for _, quota := range plan.Quotas.All(s.View) {
			in.Quotas[quota.Namespace] = append(in.Quotas[quota.Namespace], quota)
		}
	}
	if len(in.Quotas) > 0 {
		in.Unscheduled = podsWithRoom.Find(s.View, unscheduled)
	}
	pods := podsWithRoom.Derived(s.View, all)
	podsByGang := map[plan.Key][]*parsedPod{}
	for _, pod := range pods {
		if pod.gang.Name != "" {
			podsByGang[pod.gang] = append(podsByGang[pod.gang], pod)
		}
	}
	priorities := PrioritiesOf(plan.PriorityClasses.All(s.View))
	for i, g := range gangs {
		in.Gangs[i] = g.input(priorities, podsByGang[g.request.Key])
		dependsOnPods := g.dependsOnPods || len(in.Quotas[g.Namespace]) > 0
		if dependsOnPods && s.View.Any(gang.LivePods.Index, g.podsKey) {
			roster := gang.RosterOf(s.View, g.Gang)
			in.Gangs[i].Request = requestOf(roster)
			if g.short {
				in.Gangs[i].Pods = g.withRealPods(roster).room(podsByGang[g.request.Key])
			}
		}
		in.Gangs[i].Storage = storage[i]
		in.Gangs[i].ObstacleOutdated = g.refusedUnderOther(in.Quotas[g.Namespace])
		delete(podsByGang, g.request.Key)
	}
	for _, pod := range pods {
		if pod.nominated {
			in.Nominated = append(in.Nominated, pod.Pod)
		} else if pod.gang.Name == "" || podsByGang[pod.gang] != nil {
			in.Foreign = append(in.Foreign, pod.Pod)
		}
	}
	return in
}

func (g *parsedGang) input(priorities Priorities, pods []*parsedPod) policy.Gang {
	in := policy.Gang{Request: g.request, Obstacle: g.obstacle, Pods: g.room(pods)}
	class := g.Spec.PriorityClassName
	priority, exists := priorities[class]
	in.Priority = priority
	if !exists {
		message := "needs the PriorityClass " + class + ", which does not exist"
		in.Obstacle = policy.Cause{Reason: tracking.NoPriorityClass, Message: message}
	}
	return in
}

func (g *parsedGang) refusedUnderOther(quotas []*corev1.ResourceQuota) bool {
	if g.obstacle.Reason != tracking.Quota {
		return false
	}
	versions := gang.VersionsOf(quotas)
	return slices.ContainsFunc(g.Spec.PodSets, func(set v1alpha1.PodSet) bool {
		return set.RefusedUnder != "" && set.RefusedUnder != versions
	})
}

// withRealPods lets each gated pod stand for its seat. The gang controller judges a node by those pods, whose claims
// can count against a limit that the template's do not. It would give up every seat that was found by the template.
func (g *parsedGang) withRealPods(roster *gang.Roster) *parsedGang {
	exact := *g
	exact.seats = slices.Clone(g.seats)
	for seat, i := range g.seatIndex {
		if pod := roster.Set(seat.Set).PodOf(seat.Member); pod != nil && tracking.Gated(pod) {
			exact.seats[i].Shape = fit.NewShape(pod, g.seats[i].Shape.Needs)
		}
	}
	return &exact
}

// room is the gang's pods, and its seats that have none. A pod on its seat counts in the seat's place.
func (g *parsedGang) room(pods []*parsedPod) []policy.Pod {
	if len(pods) == 0 {
		return g.seats
	}
	room := make([]policy.Pod, 0, max(len(pods), len(g.seats)))
	occupied := make([]bool, len(g.seats))
	for _, pod := range pods {
		room = append(room, pod.Pod)
		if i, seated := g.seatIndex[pod.seat]; seated && g.seats[i].Node == pod.Node {
			occupied[i] = occupied[i] || gang.Belongs(pod.Shape.Pod, g.Gang)
		}
	}
	for i, seat := range g.seats {
		if !occupied[i] {
			room = append(room, seat)
		}
	}
	return room
}

// Priorities has the value of each PriorityClass, and under "" that of a gang which names none.
type Priorities map[string]int32

// PrioritiesOf takes the lowest global default, as the API server does for pods.
func PrioritiesOf(classes []*schedulingv1.PriorityClass) Priorities {
	priorities := Priorities{"": 0}
	hasDefault := false
	for _, class := range classes {
		priorities[class.Name] = class.Value
		if class.GlobalDefault && (!hasDefault || class.Value < priorities[""]) {
			priorities[""] = class.Value
			hasDefault = true
		}
	}
	return priorities
}

// StandingOf returns what orders a gang within its queue.
func (p Priorities) StandingOf(g *v1alpha1.Gang) policy.Standing {
	return policy.Standing{Priority: p[g.Spec.PriorityClassName], QueuedAt: g.Spec.QueuedAt.Time, Key: plan.KeyOf(g)}
}

func rulesOf(q *scheduling.Queue) policy.Queue {
	return policy.Queue{
		Priority: q.Spec.Priority,
		Weight:   q.Spec.Weight,
		Limit:    fit.AmountsOf(q.Spec.Capability),
		Obstacle: obstacleOf(q),
	}
}

func obstacleOf(q *scheduling.Queue) policy.Cause {
	isIn := "is in the queue " + q.Name
	switch {
	case plan.Unreadable(q) != "":
		return policy.Cause{Reason: tracking.NoQueue, Message: isIn + ", and " + plan.Unreadable(q)}
	case !isOpen(q):
		return policy.Cause{Reason: tracking.QueueClosed, Message: isIn + ", which is closed"}
	case requiresNodeGroups(q):
		message := isIn + ", whose spec.affinity requires node groups, which Muster does not support"
		return policy.Cause{Reason: tracking.Unsupported, Message: message}
	default:
		return policy.Cause{}
	}
}
