package gang

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// A guest is a pod that joins a gang through a PodGroup. No write enrols it. While it is gated, only the spec of its
// Gang names it, so a pin may be on its way to it for as long as that spec names it and it has a seat.

// groupOwnerAnnotation has the UID of the controller of the PodGroup in which a guest was started.
const groupOwnerAnnotation = "muster.dev/group-owner"

// gatedGuests files them under the key of their PodGroup.
var gatedGuests = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if GatedGuest(pod) && Live(pod) {
		return []string{GroupOf(pod).String()}
	}
	return nil
})

// RosterIndexes are those that RosterOf reads.
var RosterIndexes = []plan.TypedIndex[*corev1.Pod]{LivePods, gatedGuests, Placeholders}

// GatedGuest reports whether a pod waits for a seat in the gang of a PodGroup.
func GatedGuest(pod *corev1.Pod) bool { return tracking.Gated(pod) && tracking.InPodGroup(pod) }

// GroupOf returns the key of the PodGroup that a pod names, or else that of its implicit one.
func GroupOf(pod *corev1.Pod) plan.Key {
	if name := pod.Annotations[scheduling.KubeGroupNameAnnotationKey]; name != "" {
		return plan.Key{Namespace: pod.Namespace, Name: name}
	}
	return ImplicitGroupOf(pod)
}

// ImplicitGroupOf returns the key of the PodGroup that all pods of one controller join if they name none.
func ImplicitGroupOf(pod *corev1.Pod) plan.Key {
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		return ImplicitGroup(pod.Namespace, controller.UID)
	}
	return ImplicitGroup(pod.Namespace, pod.UID)
}

// ImplicitGroup returns the key that Volcano gives the implicit PodGroup of an object.
func ImplicitGroup(namespace string, owner types.UID) plan.Key {
	return plan.Key{Namespace: namespace, Name: "podgroup-" + string(owner)}
}

// GroupFor returns the key of the PodGroup whose Gang this is. Its name is "" for any other Gang.
func GroupFor(g *v1alpha1.Gang) plan.Key {
	group := metav1.GetControllerOfNoCopy(g)
	if g.Spec.Group == nil || group == nil {
		return plan.Key{}
	}
	return plan.Key{Namespace: g.Namespace, Name: group.Name}
}

// OnlySums reports whether a Gang is that of a PodGroup whose pods have yet to come.
func OnlySums(g *v1alpha1.Gang) bool { return g.Spec.Group != nil && len(g.Spec.PodSets) == 0 }

func (r *Roster) findGatedGuests(view plan.View) {
	pods := gatedGuests.Find(view, GroupFor(r.Gang).String())
	if len(pods) == 0 {
		return
	}
	byUID := make(map[types.UID]*corev1.Pod, len(pods))
	for _, pod := range pods {
		byUID[pod.UID] = pod
	}
	for _, set := range r.Sets {
		for member, uid := range set.PodSet.Pods {
			if pod := byUID[uid]; pod != nil {
				set.addPod(pod, member)
			}
		}
	}
}

// SeatOf returns the seat of one of the gang's pods, which may be a gated guest.
func (r *Roster) SeatOf(pod *corev1.Pod) Seat {
	for _, set := range r.Sets {
		if member := slices.Index(set.PodSet.Pods, pod.UID); member >= 0 {
			return Seat{Set: set.Name, Member: member}
		}
	}
	_, seat := SeatOf(pod)
	return seat
}

// GuestAt returns the UID of a member's pod in the gang of a PodGroup, or "".
func GuestAt(set *v1alpha1.PodSet, member int) types.UID {
	if member < 0 || member >= len(set.Pods) {
		return ""
	}
	return set.Pods[member]
}

// names reports whether a Gang's spec has a started guest on its seat.
func names(g *v1alpha1.Gang, pod *corev1.Pod) bool {
	_, seat := SeatOf(pod)
	i := slices.IndexFunc(g.Spec.PodSets, func(set v1alpha1.PodSet) bool { return set.Name == seat.Set })
	return i >= 0 && GuestAt(&g.Spec.PodSets[i], seat.Member) == pod.UID
}

// PinGuest is Pin for a guest, which it also enrols. The pod's maker may rely on its managedFields.
func PinGuest(pod *corev1.Pod, g *v1alpha1.Gang, seat Seat, node string, now time.Time) plan.Effect {
	annotations := pinAnnotations(pod, node, now)
	annotations[seatAnnotation] = seat.in(g.Name)
	annotations[scheduling.KubeGroupNameAnnotationKey] = GroupFor(g).Name
	// A nil removes what a copy of another pod has brought along.
	annotations[recalledAnnotation] = nil
	annotations[evictedForAnnotation] = nil
	annotations[groupOwnerAnnotation] = nil
	if owner := g.Spec.Group.Owner; owner != "" {
		annotations[groupOwnerAnnotation] = owner
	}
	return pin(pod, node, plan.Fields{"annotations": annotations})
}

// Roster returns the current round's Gang with its pods, or nil. The caller must not change it.
func (m *Membership) Roster() *Roster { return m.roster }

// InRound reports whether a pod was started in the current round.
func (m *Membership) InRound(pod *corev1.Pod) bool { return KeyOf(pod).Name == m.name() }

// OfNamesake reports whether a pod was started in an earlier PodGroup of this name, for another owner.
func (m *Membership) OfNamesake(pod *corev1.Pod) bool {
	if !Enrolled(pod) || strings.HasPrefix(KeyOf(pod).Name, m.stem) {
		return false
	}
	var own types.UID
	if owner := metav1.GetControllerOfNoCopy(m.job); owner != nil {
		own = owner.UID
	}
	return pod.Annotations[groupOwnerAnnotation] != string(own)
}

// NoteGuests brings the ticket up to date with what has befallen a PodGroup's pods. No finalizer keeps those,
// so one may be gone before it is seen.
func (m *Membership) NoteGuests(pods []*corev1.Pod) {
	var refused, preempted []*corev1.Pod
	for _, pod := range pods {
		if wasTurnedAway(pod) {
			refused = append(refused, pod)
		}
		if wasPreempted(pod) {
			preempted = append(preempted, pod)
		}
	}
	m.noteRejections(refused)
	m.notePreemption(preempted)
}
