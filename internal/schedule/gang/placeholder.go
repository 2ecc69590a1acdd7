package gang

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// placeholderAnnotation is "GANG/SET/MEMBER". Such a pod shows an autoscaler the room that the member needs.
const placeholderAnnotation = "muster.dev/placeholder-for"

// Placeholders files them under the key of their Gang, until they are deleted.
var Placeholders = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if key := PlaceholderOf(pod); key.Name != "" && pod.DeletionTimestamp == nil {
		return []string{key.String()}
	}
	return nil
})

// IsPlaceholder is false for the pod of a job whose template has only copied the annotation.
func IsPlaceholder(pod *corev1.Pod) bool {
	if pod.Annotations[placeholderAnnotation] == "" || pod.Annotations[seatAnnotation] != "" {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner == nil || plan.Gangs.Owns(owner)
}

// PlaceholderOf returns the key of a placeholder's Gang, whose name is "" for any other pod.
func PlaceholderOf(pod *corev1.Pod) plan.Key {
	if !IsPlaceholder(pod) {
		return plan.Key{}
	}
	name, _ := parseSeat(pod.Annotations[placeholderAnnotation])
	return plan.Key{Namespace: pod.Namespace, Name: name}
}

// MarkPlaceholder makes a new pod stand for a member of a gang.
func MarkPlaceholder(pod *corev1.Pod, gang string, seat Seat) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, placeholderAnnotation, seat.in(gang))
}

func (r *Roster) findPlaceholders(view plan.View) {
	for _, pod := range Placeholders.Find(view, plan.KeyOf(r.Gang).String()) {
		_, seat := parseSeat(pod.Annotations[placeholderAnnotation])
		set := r.Set(seat.Set)
		if set == nil {
			continue
		}
		if set.standIns == nil {
			set.standIns = map[int]bool{}
		}
		set.standIns[seat.Member] = true
	}
}

// HasPlaceholder reports whether a member's placeholder has yet to go. Beside the real pod it would take that pod's
// quota, and have the autoscaler buy its room a second time.
func (s *Set) HasPlaceholder(member int) bool { return s.standIns[member] }

// CauseOf is the message of a Gang, with what the autoscaler has said if it waits for that.
func CauseOf(status v1alpha1.GangStatus) string {
	reason := tracking.Reason(status.Reason)
	request := status.NodeRequest
	if request == nil || request.Report == "" || (reason != tracking.AwaitsNodes && reason != tracking.NodesOverdue) {
		return status.Message
	}
	return status.Message + "; " + request.Report
}
