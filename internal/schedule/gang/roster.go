package gang

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// MaxSize keeps a Gang, and the ledger of its job, within what the API server stores.
const MaxSize = 10_000

// QueueLabel names the queue of a batch/v1 Job or a LoadTest.
const QueueLabel = "muster.dev/queue"

// The reasons for which a gang is taken back.
const (
	NotCreated = "NotCreated"
	NotBound   = "NotBound"
	SeatLost   = "SeatLost"
)

// LivePods files live pods under the key of their Gang.
var LivePods = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if name, _ := SeatOf(pod); name != "" && Live(pod) {
		return []string{plan.Key{Namespace: pod.Namespace, Name: name}.String()}
	}
	return nil
})

// Roster is a Gang with its lists parsed and its pods found. Its caller may change all but Gang.
type Roster struct {
	Gang *v1alpha1.Gang
	// Status is without the pod sets, which are in Sets.
	Status v1alpha1.GangStatus
	Sets   []*Set
}

// Set is one pod set of a roster.
type Set struct {
	*v1alpha1.PodSet
	namespace      string
	Wanted, Needed intset.Set
	Requests       corev1.ResourceList
	Released       bool
	Seats          map[int]string
	// Pods has each member's live pods. Only a late create makes that more than one.
	Pods map[int][]*corev1.Pod
	// gated is any gated pod.
	gated *corev1.Pod
}

// Members parses a list of a Gang.
func Members(list string) intset.Set {
	members, _ := intset.Parse(list)
	// A batch/v1 Job's members can be numbered up to its parallelism, and beyond while pods terminate.
	return members.Below(4 * MaxSize)
}

// Parse returns a roster without pods.
func Parse(g *v1alpha1.Gang) *Roster {
	r := &Roster{Gang: g, Status: g.Status}
	r.Status.PodSets = nil
	for i := range g.Spec.PodSets {
		spec := &g.Spec.PodSets[i]
		r.Sets = append(r.Sets, &Set{
			PodSet: spec, namespace: g.Namespace, Wanted: Members(spec.Members), Needed: Members(spec.Required),
			Seats: map[int]string{}, Pods: map[int][]*corev1.Pod{},
		})
	}
	for _, status := range g.Status.PodSets {
		if set := r.Set(status.Name); set != nil {
			set.readStatus(status)
		}
	}
	return r
}

// RosterOf reads a Gang and finds its pods.
func RosterOf(view plan.View, g *v1alpha1.Gang) *Roster {
	r := Parse(g)
	for _, pod := range LivePods.Find(view, plan.KeyOf(g).String()) {
		_, seat := SeatOf(pod)
		if set := r.Set(seat.Set); set != nil && belongs(pod, g) && !set.leftBehind(pod, seat.Member) {
			set.Pods[seat.Member] = append(set.Pods[seat.Member], pod)
			if set.gated == nil && tracking.Gated(pod) {
				set.gated = pod
			}
		}
	}
	return r
}

// belongs tells a gang's pods from copies, and from those that their job has let go. A gated orphan still has to be
// fenced.
func belongs(pod *corev1.Pod, g *v1alpha1.Gang) bool {
	own := metav1.GetControllerOfNoCopy(pod)
	job := metav1.GetControllerOfNoCopy(g)
	return job == nil || (own == nil && tracking.Gated(pod)) || (own != nil && own.UID == job.UID)
}

// leftBehind reports whether a pod is terminating where its member no longer has a seat. On a dead node that can take
// for ever.
func (s *Set) leftBehind(pod *corev1.Pod, member int) bool {
	return pod.DeletionTimestamp != nil && NodeOf(pod) != s.Seats[member]
}

func (s *Set) readStatus(status v1alpha1.PodSetStatus) {
	s.Requests = status.Requests
	s.Released = status.Released
	for node, members := range status.Seats {
		for member := range Members(members).All() {
			s.Seats[member] = node
		}
	}
}

// Set returns the pod set of a name, or nil.
func (r *Roster) Set(name string) *Set {
	if i := slices.IndexFunc(r.Sets, func(s *Set) bool { return s.Name == name }); i >= 0 {
		return r.Sets[i]
	}
	return nil
}

// Edited returns the Gang with the status that the roster now has.
func (r *Roster) Edited() *v1alpha1.Gang {
	g := *r.Gang
	g.Status = r.Status
	for _, set := range r.Sets {
		byNode := map[string][]int{}
		for member, node := range set.Seats {
			byNode[node] = append(byNode[node], member)
		}
		status := v1alpha1.PodSetStatus{
			Name:     set.Name,
			Requests: set.Requests,
			Released: set.Released,
			Seats:    map[string]string{},
		}
		for node, members := range byNode {
			status.Seats[node] = intset.Of(members...).String()
		}
		if r.Status.PlacedAt != nil {
			g.Status.PodSets = append(g.Status.PodSets, status)
		}
	}
	return &g
}

// Allocated is the room of all the gang's seats.
func (r *Roster) Allocated() fit.Amounts {
	total := fit.Amounts{}
	for _, set := range r.Sets {
		total.Add(fit.AmountsOf(set.Requests), len(set.Seats))
	}
	return total
}

// Open reports whether the gang may still be given room.
func (r *Roster) Open() bool {
	return r.Gang.DeletionTimestamp == nil && r.Status.State != v1alpha1.GangTakenBack
}

// Bound reports whether the gang has got past its start: no required member lacks a seat, or has a pod without a node.
func (r *Roster) Bound() bool {
	for _, set := range r.Sets {
		for member := range set.Needed.All() {
			if slices.ContainsFunc(set.Pods[member], func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }) {
				return false
			}
		}
	}
	return r.Status.State == v1alpha1.GangRunning
}

// AllSeated reports whether no member waits for room.
func (r *Roster) AllSeated() bool {
	return !slices.ContainsFunc(r.Sets, func(s *Set) bool { return len(s.Unseated(s.Wanted)) > 0 })
}

// Unreleased reports whether a placed gang is still creating the pods of a stage.
func (r *Roster) Unreleased() bool {
	return r.Status.PlacedAt != nil &&
		slices.ContainsFunc(r.Sets, func(s *Set) bool { return !s.Deferred && !s.Released })
}

// Unseated returns those of the members that have neither a seat nor a pod that is on a node without one.
func (s *Set) Unseated(members intset.Set) (unseated []int) {
	settled := func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && NodeOf(pod) != "" }
	for member := range members.All() {
		if s.Seats[member] == "" && !slices.ContainsFunc(s.Pods[member], settled) {
			unseated = append(unseated, member)
		}
	}
	return unseated
}

// Occupied reports whether a member's seat has its pod on it, which then counts in the seat's place.
func (s *Set) Occupied(member int) bool {
	return slices.ContainsFunc(
		s.Pods[member],
		func(pod *corev1.Pod) bool { return NodeOf(pod) != "" && NodeOf(pod) == s.Seats[member] },
	)
}

// Shape is what the set's next pod looks like. A real one knows what admission plugins do to it.
func (s *Set) Shape() *corev1.Pod {
	if s.gated != nil {
		return s.gated
	}
	pod := &corev1.Pod{ObjectMeta: s.Template.ObjectMeta, Spec: s.Template.Spec}
	pod.Namespace = s.namespace
	return pod
}

// SeatSize is the room that each member takes. It grows only while the set has no seats.
func (s *Set) SeatSize() fit.Amounts {
	if len(s.Seats) > 0 {
		return fit.AmountsOf(s.Requests)
	}
	return fit.Max(fit.Max(fit.AmountsOf(s.Requests), fit.AmountsOf(s.PodSet.Requests)), fit.NeedsOf(s.Shape()))
}
