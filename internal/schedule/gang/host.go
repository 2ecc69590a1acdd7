package gang

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// hostAnnotation has the UID of the owner of a pod's Gang, if the pod itself is controlled by one of that owner's jobs.
const hostAnnotation = "muster.dev/gang-owner"

// Host is Enrol for a pod that one of the job's own jobs controls.
func (m *Membership) Host(pod *corev1.Pod, seat Seat) {
	m.Enrol(pod, seat)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, hostAnnotation, string(m.job.GetUID()))
}

// HostOf returns "" unless a pod was made for the gang of another job than its controller.
func HostOf(pod *corev1.Pod) types.UID { return types.UID(pod.Annotations[hostAnnotation]) }

// JobOf returns the UID of the job that would own a pod's Gang, or "" if nothing controls the pod.
func JobOf(pod *corev1.Pod) types.UID {
	controller := metav1.GetControllerOfNoCopy(pod)
	switch {
	case controller == nil:
		return ""
	case HostOf(pod) != "":
		return HostOf(pod)
	default:
		return controller.UID
	}
}

// Outdates reports whether a pod was made for an earlier round, or for another gang.
func (m *Membership) Outdates(pod *corev1.Pod) bool { return Enrolled(pod) && !m.InRound(pod) }
