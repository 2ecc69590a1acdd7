package audit

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// isGuest reports whether the admission policy has gated a pod for its PodGroup.
func isGuest(pod *corev1.Pod) bool { return pod.Annotations["muster.dev/scheduler-name"] == "volcano" }

// groupOf returns the key of a pod's PodGroup, whose name is "" if it has none. A pod that Volcano has bound counts.
func groupOf(pod *corev1.Pod) plan.Key {
	key := plan.Key{Namespace: pod.Namespace}
	named := pod.Annotations[scheduling.KubeGroupNameAnnotationKey]
	if isGuest(pod) {
		key.Name = cmp.Or(named, implicitPrefix+string(cmp.Or(controllerUID(pod), pod.UID)))
	} else if gang, _ := seatOf(pod); gang.Name == "" && pod.Spec.NodeName != "" {
		key.Name = named
	}
	return key
}

const implicitPrefix = "podgroup-"

// guest is a pod for as long as it is in one group.
type guest struct {
	*gangPod
	group plan.Key
	// left is the write that moved it to another, or nil.
	left *Write
	// startedIn is the group whose gang has ungated it, or nil.
	startedIn *groupLife
}

// ofNamesake reports whether a pod was started in another group of this one's name, and for another owner.
func (l *groupLife) ofNamesake(pod *guest) bool {
	owner := types.UID(pod.Annotations["muster.dev/group-owner"])
	return pod.startedIn != nil && pod.startedIn != l && owner != controllerUID(l)
}

// guestOn returns the UID that a Gang's spec has for a member, or "".
func (l *gangLife) guestOn(s seat) types.UID {
	for _, set := range l.Spec.PodSets {
		if set.Name == s.set && s.member < len(set.Pods) {
			return set.Pods[s.member]
		}
	}
	return ""
}

// guestSeats has the member that a Gang's spec names for each pod.
func (l *gangLife) guestSeats() map[types.UID]seat {
	seats := map[types.UID]seat{}
	for _, set := range l.Spec.PodSets {
		for member, uid := range set.Pods {
			seats[uid] = seat{set: set.Name, member: member}
		}
	}
	return seats
}

// podsOn returns the pods that a member has had. A gated guest does not say whose it is, and only the Gang does.
func (g *gangs) podsOn(gang *gangLife, s seat) []*gangPod {
	pods := g.bySeat[gangSeat{gang: plan.KeyOf(gang), seat: s}]
	if pod := g.pods[gang.guestOn(s)]; pod != nil && gated(pod.Pod) {
		return append(slices.Clip(pods), pod)
	}
	return pods
}

// lostGuestUnseen reports whether the Gang of an earlier PodGroup has pinned a member's pod, which the Gang's last
// writer cannot have seen.
func (g *gangs) lostGuestUnseen(gang *gangLife, s seat) bool {
	pod := g.pods[gang.guestOn(s)]
	return pod != nil && pod.pin != nil && g.unseenBy(gang.last, pod.pin)
}

// recalledGuest reports whether a guest has been asked to stop, by itself or with its gang.
func (g *gangs) recalledGuest(pod *corev1.Pod) bool {
	key, _ := seatOf(pod)
	return isGuest(pod) && key.Name != "" && (pod.Annotations[recalledAnnotation] != "" || g.takenBack[key] != nil)
}

// hasOwnJob reports whether a pod may be held and stopped by a Job, as a launcher's is. That Job's rules judge it.
func hasOwnJob(pod *corev1.Pod) bool { return plan.Jobs.Owns(metav1.GetControllerOfNoCopy(pod)) }

func hasMustersFinalizer(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Finalizers, func(name string) bool { return strings.HasPrefix(name, "muster.dev/") })
}

// checkGuest judges a write of a guest. before is nil for a new one.
func (p *podGroups) checkGuest(pod *gangPod, before *corev1.Pod) {
	w := pod.last
	if hasMustersFinalizer(pod.Pod) && !hasOwnJob(pod.Pod) && w.Change != Listed &&
		(before == nil || !hasMustersFinalizer(before)) {
		p.about(w)(WholeGangs, "pod %s is a PodGroup's, and was given Muster's finalizer", pod.Name)
	}
	if before == nil {
		return
	}
	if gated(before) && !gated(pod.Pod) {
		p.checkGuestsPin(pod)
	}
	if w.ByController && pod.deleted() && before.DeletionTimestamp == nil && !hasOwnJob(pod.Pod) {
		p.checkGuestsDelete(pod)
	}
}

// checkGuestsPin adds to the checks that all pins meet.
func (p *podGroups) checkGuestsPin(pod *gangPod) {
	key, s := seatOf(pod.Pod)
	gang := p.current[key]
	if key.Name == "" {
		p.about(pod.last)(WholeGangs, "pod %s is a PodGroup's, and was ungated without a seat", pod.Name)
	}
	if gang == nil || gang.seats[s] == "" {
		return
	}
	report := p.about(gang.last, pod.last)
	holder := p.pods[gang.guestOn(s)]
	switch larger := requestsOf(pod.Pod).above(gang.seatSize(s).plus(quantities{corev1.ResourcePods: 1})); {
	case holder != nil && holder != pod:
		report(WholeGangs, "pod %s was pinned to the seat of pod %s", pod.Name, holder.Name)
	case larger != "":
		report(WholeGangs, "pod %s needs more %s than its seat has", pod.Name, larger)
	default:
		p.checkSubgroup(gang, pod)
	}
}

func (p *podGroups) checkGuestsDelete(pod *gangPod) {
	key, _ := seatOf(pod.Pod)
	takeBack := p.takenBack[key]
	switch report := p.about(takeBack, pod.last); {
	case gated(pod.Pod):
		report(WholeGangs, "pod %s is a PodGroup's, and was deleted while it was gated", pod.Name)
	case !p.recalledGuest(pod.Pod):
		report(WholeGangs, "pod %s is a PodGroup's, and was deleted with no eviction or take-back", pod.Name)
	case pod.Annotations[recalledAnnotation] == "" && !pod.ended():
		p.checkPendingFirst(pod, takeBack.Object.(*v1alpha1.Gang))
	}
}

// checkPendingFirst knows that the Training Operator takes a deleted pod for a failed one, in any other phase.
func (p *podGroups) checkPendingFirst(pod *gangPod, gang *v1alpha1.Gang) {
	group := p.lives[controllerUID(gang)]
	if group != nil && !group.leaving() && group.Status.Phase != scheduling.PodGroupPending {
		report := p.about(group.last, pod.last)
		report(EvictionsPayOff, "pod %s was deleted with its gang, and its group is not Pending", pod.Name)
	}
}
