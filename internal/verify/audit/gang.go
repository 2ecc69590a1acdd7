package audit

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// gangs checks promise 5, for jobs of any kind.
type gangs struct {
	*findings
	current map[plan.Key]*gangLife
	// pods are all that exist and have not ended.
	pods map[types.UID]*podLife
	// made and started have the seats, by namespace and annotation, that have had a pod, and one that was ungated.
	made, started map[string]bool
	// The most that each node and queue has ever offered, since admission may have seen any earlier state.
	allocatable, capability map[string]quantities
	nodes                   map[string]*corev1.Node
}

type gangLife struct {
	*v1alpha1.Gang
	last *Write
	// seats has each member's node.
	seats map[seat]string
}

type seat struct {
	set    string
	member int
}

func newGangs(f *findings) *gangs {
	return &gangs{
		findings:    f,
		current:     map[plan.Key]*gangLife{},
		pods:        map[types.UID]*podLife{},
		made:        map[string]bool{},
		started:     map[string]bool{},
		allocatable: map[string]quantities{},
		capability:  map[string]quantities{},
		nodes:       map[string]*corev1.Node{},
	}
}

func gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: "muster.dev/gang"})
}

func seatOf(pod *corev1.Pod) (gang plan.Key, s seat) {
	if parts := strings.Split(pod.Annotations["muster.dev/seat"], "/"); len(parts) == 3 {
		s.member, _ = strconv.Atoi(parts[2])
		gang = plan.Key{Namespace: pod.Namespace, Name: parts[0]}
		s.set = parts[1]
	}
	return gang, s
}

// pinnedNode is the one node that every term of a pod's affinity names last, or "".
func pinnedNode(pod *corev1.Pod) (node string) {
	a := pod.Spec.Affinity
	if gated(pod) || a == nil || a.NodeAffinity == nil ||
		a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchFields)+len(term.MatchExpressions) == 0 {
			continue
		} else if len(term.MatchFields) == 0 {
			return ""
		}
		named := strings.Join(term.MatchFields[len(term.MatchFields)-1].Values, ",")
		if node != "" && node != named {
			return ""
		}
		node = named
	}
	return node
}

func members(list string) []int { return slices.Sorted(maps.Keys(parseIndexes(list, maxIndexes))) }

func (g *gangs) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *corev1.Node:
		g.allocatable[obj.Name] = g.allocatable[obj.Name].atLeast(quantitiesOf(obj.Status.Allocatable))
		g.nodes[obj.Name] = obj
		if w.Change == Removed {
			delete(g.nodes, obj.Name)
		}
	case *scheduling.Queue:
		g.observeQueue(obj)
	case *v1alpha1.Gang:
		g.observeGang(w, obj)
	case *corev1.Pod:
		g.observePod(w, obj)
	}
}

func (g *gangs) observeQueue(queue *scheduling.Queue) {
	limit := quantitiesOf(queue.Spec.Capability)
	if earlier, known := g.capability[queue.Name]; known {
		// What was unlimited at any time is not checked.
		maps.DeleteFunc(limit, func(name corev1.ResourceName, _ float64) bool { _, was := earlier[name]; return !was })
		for name := range limit {
			limit[name] = max(limit[name], earlier[name])
		}
	}
	g.capability[queue.Name] = limit
}

func (g *gangs) observePod(w *Write, pod *corev1.Pod) {
	life := g.pods[pod.UID]
	name := pod.Namespace + "/" + pod.Annotations["muster.dev/seat"]
	if life == nil {
		life = &podLife{}
		g.pods[pod.UID] = life
		g.made[name] = true
	}
	wasGated := life.Pod != nil && gated(life.Pod)
	life.advance(w)
	if life.ended() || life.gone() {
		delete(g.pods, pod.UID)
	}
	if key, _ := seatOf(pod); key.Name != "" && !gated(pod) && (wasGated || w.Change == Added) {
		g.started[name] = true
		g.checkUngate(life)
	}
}

func (g *gangs) checkUngate(pod *podLife) {
	key, s := seatOf(pod.Pod)
	switch gang := g.current[key]; {
	case gang == nil:
		g.about(pod.last)(WholeGangs, "pod %s was ungated, and has no gang", pod.Name)
	case !gang.status(s.set).Released:
		g.about(gang.last, pod.last)(WholeGangs, "pod %s was ungated before its stage was complete", pod.Name)
	case gang.seats[s] == "" || gang.seats[s] != pinnedNode(pod.Pod):
		g.about(
			gang.last,
			pod.last,
		)(
			WholeGangs,
			"pod %s was pinned to %q, and its room is on %q",
			pod.Name,
			pinnedNode(pod.Pod),
			gang.seats[s],
		)
	}
}

func (l *gangLife) status(set string) v1alpha1.PodSetStatus {
	for _, status := range l.Status.PodSets {
		if status.Name == set {
			return status
		}
	}
	return v1alpha1.PodSetStatus{}
}

func (g *gangs) observeGang(w *Write, obj *v1alpha1.Gang) {
	before := g.current[plan.KeyOf(obj)]
	life := &gangLife{Gang: obj, last: w, seats: map[seat]string{}}
	for _, set := range obj.Status.PodSets {
		for node, list := range set.Seats {
			for _, member := range members(list) {
				life.seats[seat{set: set.Name, member: member}] = node
			}
		}
	}
	g.current[plan.KeyOf(obj)] = life
	if w.Change == Removed {
		delete(g.current, plan.KeyOf(obj))
	}
	if before == nil || w.Change != Modified {
		return
	}
	g.checkNewSeats(before, life)
	for _, set := range obj.Spec.PodSets {
		if life.status(set.Name).Released && !before.status(set.Name).Released {
			g.checkRelease(life, set)
		}
	}
	if obj.Status.State == v1alpha1.GangTakenBack && before.Status.State != v1alpha1.GangTakenBack &&
		obj.Status.Reason == "NotBound" {
		g.about(w)(RoomTaken, "gang %s was taken back: %s", obj.Name, obj.Status.Message)
	}
}

// checkRelease checks the write after which a stage's pods may be ungated.
func (g *gangs) checkRelease(gang *gangLife, stage v1alpha1.PodSet) {
	name := func(set string, member int) string {
		return gang.Namespace + "/" + gang.Name + "/" + set + "/" + strconv.Itoa(member)
	}
	for _, member := range members(stage.Required) {
		if !g.made[name(stage.Name, member)] {
			g.about(
				gang.last,
			)(
				WholeGangs,
				"gang %s was released before member %d of %s had a pod",
				gang.Name,
				member,
				stage.Name,
			)
			return
		}
	}
	for _, set := range gang.Spec.PodSets {
		for _, member := range members(set.Required) {
			// A member that has started needs no seat.
			if gang.seats[seat{set: set.Name, member: member}] == "" && !g.started[name(set.Name, member)] {
				g.about(
					gang.last,
				)(
					WholeGangs,
					"gang %s was released before member %d of %s had room",
					gang.Name,
					member,
					set.Name,
				)
				return
			}
		}
	}
}
