package gang

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// Set is one pod set of a roster.
type Set struct {
	*v1alpha1.PodSet
	namespace      string
	Wanted, Needed intset.Set
	// Requests is the size of each seat.
	Requests corev1.ResourceList
	// Ungated is set, for good, before the first pod of the set is. The API calls it released.
	Ungated bool
	// Seats has each member's node.
	Seats map[int]string
	// Pods has each member's live pods. Only a late create makes that more than one.
	Pods map[int][]*corev1.Pod
	// standIns are the members that have a placeholder.
	standIns map[int]bool
	// gated is any gated pod.
	gated *corev1.Pod
	// needs is what a pod like Shape takes. It is costly, and worked out when first needed.
	needs fit.Amounts
}

func newSet(namespace string, spec *v1alpha1.PodSet) *Set {
	return &Set{
		PodSet:    spec,
		namespace: namespace,
		Wanted:    Members(spec.Members),
		Needed:    Members(spec.Required),
		Seats:     map[int]string{},
		Pods:      map[int][]*corev1.Pod{},
	}
}

func (s *Set) readStatus(status v1alpha1.PodSetStatus) {
	s.Requests = status.Requests
	s.Ungated = status.Released
	for node, members := range status.Seats {
		for member := range Members(members).All() {
			s.Seats[member] = node
		}
	}
}

func (s *Set) status() v1alpha1.PodSetStatus {
	byNode := map[string][]int{}
	for member, node := range s.Seats {
		byNode[node] = append(byNode[node], member)
	}
	status := v1alpha1.PodSetStatus{Name: s.Name, Requests: s.Requests, Released: s.Ungated, Seats: map[string]string{}}
	for node, members := range byNode {
		status.Seats[node] = intset.Of(members...).String()
	}
	return status
}

// addPod leaves out a pod that terminates where its member has no seat. On a dead node that can take for ever.
func (s *Set) addPod(pod *corev1.Pod, member int) {
	if pod.DeletionTimestamp != nil && NodeOf(pod) != s.Seats[member] {
		return
	}
	s.Pods[member] = append(s.Pods[member], pod)
	if s.gated == nil && tracking.Gated(pod) {
		s.gated = pod
		s.needs = nil
	}
}

// AwaitsUngating reports whether the set's turn has come, and it has not been ungated yet.
func (s *Set) AwaitsUngating() bool { return !s.Deferred && !s.Ungated }

// PodOf returns nil unless the member has exactly one pod, which is not being deleted.
func (s *Set) PodOf(member int) *corev1.Pod {
	if pods := s.Pods[member]; len(pods) == 1 && pods[0].DeletionTimestamp == nil {
		return pods[0]
	}
	return nil
}

// Created counts the required members that have their pod.
func (s *Set) Created() (created int) {
	for member := range s.Needed.All() {
		if s.PodOf(member) != nil {
			created++
		}
	}
	return created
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

// BestForMinimum puts first the members whose whole group has room, and among equals those that are required.
func (s *Set) BestForMinimum(members []int, groupSize int) []int {
	lacksRoom := map[int]bool{}
	for _, member := range s.Unseated(intset.Of(members...)) {
		lacksRoom[member/groupSize] = true
	}
	rank := func(member int) (rank int) {
		if lacksRoom[member/groupSize] {
			rank += 2
		}
		if !s.Needed.Has(member) {
			rank++
		}
		return rank
	}
	return slices.SortedStableFunc(slices.Values(members), func(a, b int) int { return rank(a) - rank(b) })
}

// Occupied reports whether a member's seat has its pod on it, which then counts in the seat's place.
func (s *Set) Occupied(member int) bool {
	node := s.Seats[member]
	return node != "" && slices.ContainsFunc(s.Pods[member], func(pod *corev1.Pod) bool { return NodeOf(pod) == node })
}

// TemplatePod is a pod as the dry run showed it.
func (s *Set) TemplatePod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Labels: s.Template.Labels},
		Spec:       s.Template.Spec,
	}
}

// Shape is what the set's next pod looks like. A real one is better than the template, which may be outdated.
func (s *Set) Shape() *corev1.Pod {
	if s.gated == nil {
		return s.TemplatePod()
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Labels: s.gated.Labels},
		Spec:       s.gated.Spec,
	}
}

// OddPod returns a member's gated pod if Shape cannot stand for it, and otherwise nil. Another controller
// may have changed where it fits, and its ephemeral volumes may be bound already.
func (s *Set) OddPod(member int) *corev1.Pod {
	pod := s.PodOf(member)
	if pod == nil || !tracking.Gated(pod) {
		return nil
	}
	ephemeral := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
	setApart := ephemeral || s.claimsSetApart(pod) || s.labelsSetApart(pod)
	if setApart || !equality.Semantic.DeepEqual(pod.Spec, s.gated.Spec) {
		return pod
	}
	return nil
}

// ClaimsDevices reports whether any pod of a gang names a ResourceClaim or a template of one.
func ClaimsDevices(g *v1alpha1.Gang) bool {
	hasClaims := func(set v1alpha1.PodSet) bool { return len(set.Template.Spec.ResourceClaims) > 0 }
	return slices.ContainsFunc(g.Spec.PodSets, hasClaims)
}

// claimsSetApart is for claims that were made from a template which has changed since. That is seldom so, and it
// counts only once the set has been given seats.
func (s *Set) claimsSetApart(pod *corev1.Pod) bool {
	isOwn := func(claim corev1.PodResourceClaim) bool { return claim.ResourceClaimTemplateName != nil }
	return s.Requests != nil && slices.ContainsFunc(pod.Spec.ResourceClaims, isOwn)
}

// labelsSetApart is for guests, whose labels may differ in any way. Most often that decides nothing, so it counts
// only if the pods select others, or once the set has been given seats that may not have done.
func (s *Set) labelsSetApart(pod *corev1.Pod) bool {
	mayMatter := fit.SelectsPods(&pod.Spec) || s.Requests != nil
	return tracking.InPodGroup(pod) && mayMatter && !maps.Equal(pod.Labels, s.gated.Labels)
}

// SeatSize is the room that each member takes. It grows only while the set has no seats.
func (s *Set) SeatSize() fit.Amounts {
	size := fit.AmountsOf(s.Requests)
	if len(s.Seats) > 0 {
		return size
	}
	if s.needs == nil {
		s.needs = fit.Max(fit.AmountsOf(s.PodSet.Requests), fit.NeedsOf(s.Shape()))
	}
	return fit.Max(size, s.needs)
}
