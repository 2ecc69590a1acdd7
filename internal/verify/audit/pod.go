package audit

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podLife is what the history has shown of a pod so far.
type podLife struct {
	*corev1.Pod
	// before is the pod before the last write, or nil.
	before      *corev1.Pod
	first, last *Write
	// ownEnd is the write that showed it ended while no one had deleted it.
	ownEnd                    *Write
	everSucceeded, everFailed bool
}

func (p *podLife) advance(w *Write) {
	p.before = p.Pod
	p.Pod = w.Object.(*corev1.Pod)
	p.last = w
	if p.first == nil {
		p.first = w
	}
	if p.ownEnd == nil && p.ended() && !p.deleted() {
		p.ownEnd = w
	}
	p.everSucceeded = p.everSucceeded || p.Status.Phase == corev1.PodSucceeded
	p.everFailed = p.everFailed || p.Status.Phase == corev1.PodFailed
}

func (p *podLife) gone() bool { return p.last.Change == Removed }

func (p *podLife) deleted() bool { return p.DeletionTimestamp != nil || p.gone() }

func (p *podLife) ended() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

func (p *podLife) active() bool { return !p.ended() && !p.deleted() }

func (p *podLife) terminating() bool { return !p.ended() && p.DeletionTimestamp != nil && !p.gone() }

func (p *podLife) held() bool { return !p.gone() && hasTrackingFinalizer(p.Pod) }

func hasTrackingFinalizer(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, "muster.dev/tracking") ||
		slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func (p *podLife) containers() []corev1.ContainerStatus {
	return slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses)
}

func controllerUID(obj metav1.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return owner.UID
	}
	return ""
}

func those[T any](all []T, holds func(T) bool) (some []T) {
	for _, item := range all {
		if holds(item) {
			some = append(some, item)
		}
	}
	return some
}
