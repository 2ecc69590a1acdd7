package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

const (
	recalledAnnotation   = "muster.dev/recalled"
	evictedForAnnotation = "muster.dev/evicted-for"
)

// podsCovered returns the active pods that an eviction is about.
func (e *evictions) podsCovered(gang *gangLife, entry v1alpha1.Eviction) (pods []*gangPod) {
	for _, pod := range e.live {
		if key, s := seatOf(pod.Pod); key == plan.KeyOf(gang) && pod.active() && covers(entry.Members, s) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *gangPod) int { return compareWrites(a.first, b.first) })
	return pods
}

func (e *evictions) notePodsOf(gang *gangLife, entry v1alpha1.Eviction) {
	for _, pod := range e.podsCovered(gang, entry) {
		if pod.eviction == nil {
			pod.eviction = gang.last
		}
	}
}

// noteGivingUp is for a job that ends its gang just as that is evicted. The Gang may go before the job looks again.
func (e *evictions) noteGivingUp(gang *gangLife) {
	w := gang.last
	if w != gang.deletion || !w.ByController || !evictedWhole(gang.Status) {
		return
	}
	for _, pod := range e.podsCovered(gang, v1alpha1.Eviction{}) {
		pod.givenUp = e.unseenBy(w, pod.eviction)
	}
}

// noteLatePin makes a victim of a guest whose pin has landed after the eviction of its member. Had it stayed gated, it
// would have been none.
func (e *evictions) noteLatePin(pod *gangPod) {
	key, s := seatOf(pod.Pod)
	gang := e.current[key]
	if gang == nil || !isGuest(pod.Pod) || pod.before == nil || !gated(pod.before) {
		return
	}
	if slices.ContainsFunc(
		gang.Status.Evictions,
		func(v v1alpha1.Eviction) bool { return !v.Done && covers(v.Members, s) },
	) {
		pod.eviction = gang.last
	}
}

// hasMark tells Muster's DisruptionTarget from those of the scheduler and of drains.
func hasMark(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && c.Reason == "EvictionByMuster"
	})
}

func markedAsVictim(pod *corev1.Pod) bool {
	return pod.Annotations[evictedForAnnotation] != "" || hasMark(pod)
}

func (e *evictions) observeVictimsPod(pod *gangPod) {
	w := pod.last
	if !unpreemptable(pod) && !isSystemClass(pod.Spec.PriorityClassName) {
		pod.shielded = nil
	} else if pod.shielded == nil {
		pod.shielded = w
	}
	e.noteLatePin(pod)
	// The eviction of a pod that is older than the history may be so too.
	if pod.first.Change == Listed && pod.eviction == nil {
		return
	}
	if pod.mark == nil && hasMark(pod.Pod) {
		pod.mark = w
		if pod.eviction == nil {
			e.about(w)(EvictionsPayOff, "pod %s was marked as a victim, and had not been evicted", pod.Name)
		}
	}
	if w != pod.stopped || !pod.deleted() || !w.ByController || pod.Spec.NodeName == "" || pod.ended() {
		return
	}
	switch {
	case pod.eviction != nil:
		e.checkStop(pod)
	case markedAsVictim(pod.Pod):
		e.about(w)(EvictionsPayOff, "pod %s was deleted as a victim, and had not been evicted", pod.Name)
	}
}

// checkStop checks the controller's delete of a victim's pod that has a node.
func (e *evictions) checkStop(pod *gangPod) {
	w := pod.last
	report := e.about(pod.eviction, w)
	whole := evictedWhole(pod.eviction.Object.(*v1alpha1.Gang).Status)
	// The job may stop the pod for a cause of its own before it hears of the eviction.
	told := pod.Annotations[recalledAnnotation] != "" || (whole && !pod.givenUp && !e.unseenBy(w, pod.eviction))
	pod.stoppedAsVictim = told || markedAsVictim(pod.Pod)
	grace := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	switch {
	case told && !hasCondition(pod.Pod, corev1.DisruptionTarget) && !e.couldNotMark(pod):
		report(EvictionsPayOff, "pod %s was evicted without the condition DisruptionTarget", pod.Name)
	case ptr.Deref(pod.DeletionGracePeriodSeconds, 0) < grace:
		report(EvictionsPayOff, "pod %s was evicted without its grace period", pod.Name)
	}
}

// observeFailedMark notes a job whose status says that the server does not take the marks of its pods.
func (e *evictions) observeFailedMark(w *Write) {
	var message string
	switch job := w.Object.(type) {
	case *batchv1.Job:
		message = ptr.Deref(trueCondition(job, "Blocked"), batchv1.JobCondition{}).Message
	case *volcano.Job:
		message = job.Status.State.Message
	case *scheduling.PodGroup:
		message = causeOf(job)
	}
	if strings.HasPrefix(message, "Cannot patch status ") {
		e.failedMarks[w.Object.GetUID()] = w
	}
}

func (e *evictions) couldNotMark(pod *gangPod) bool {
	// A JobSet leaves its pods to its Jobs.
	said := cmp.Or(e.failedMarks[controllerUID(pod.eviction.Object)], e.failedMarks[controllerUID(pod)])
	return said != nil && compareWrites(pod.eviction, said) < 0
}

// costsNothing reports whether a pod's job may hold no failure against it. A marked pod can fail before its delete,
// when its peers stop.
func (g *gangs) costsNothing(uid types.UID) bool {
	pod := g.pods[uid]
	if pod == nil || pod.eviction == nil {
		return false
	}
	markedInTime := pod.mark != nil && (pod.stopped == nil || compareWrites(pod.mark, pod.stopped) < 0)
	return markedInTime || (pod.stoppedAsVictim && !pod.endedUnaware)
}

func (e *evictions) checkPodsAtRest() {
	for _, uid := range slices.Sorted(maps.Keys(e.live)) {
		pod := e.live[uid]
		if pod.active() && markedAsVictim(pod.Pod) && controllerUID(pod) != "" && !isGuest(pod.Pod) {
			e.about(pod.eviction, pod.last)(ItSettles, "pod %s was evicted, and keeps running", pod.Name)
		}
	}
}
