// Package gang is what jobs and admission agree on: how a pod names its seat, and a job's side of its Gang.
package gang

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// The annotations of a gang's pods.
const (
	// seatAnnotation is "GANG/SET/MEMBER".
	seatAnnotation     = "muster.dev/seat"
	nodeAnnotation     = "muster.dev/pinned-to"
	pinnedAtAnnotation = "muster.dev/pinned-at"
	// recalledAnnotation asks the pod's job to stop it, at no cost to the job.
	recalledAnnotation = "muster.dev/recalled"
)

// Seat is one member of one pod set.
type Seat struct {
	Set    string
	Member int
}

func (s Seat) in(gang string) string { return gang + "/" + s.Set + "/" + strconv.Itoa(s.Member) }

// SeatOf returns the name of the pod's Gang, or "", and its seat there. A gated guest has none yet.
func SeatOf(pod *corev1.Pod) (gang string, seat Seat) {
	if !Enrolled(pod) {
		return "", Seat{}
	}
	return parseSeat(pod.Annotations[seatAnnotation])
}

func parseSeat(text string) (gang string, seat Seat) {
	gang, rest, _ := strings.Cut(text, "/")
	set, number, _ := strings.Cut(rest, "/")
	member, err := strconv.Atoi(number)
	if err != nil {
		return "", Seat{}
	}
	return gang, Seat{Set: set, Member: member}
}

// KeyOf returns the key of the pod's Gang, whose name is "" if it has none.
func KeyOf(pod *corev1.Pod) plan.Key {
	name, _ := SeatOf(pod)
	return plan.Key{Namespace: pod.Namespace, Name: name}
}

// Enrolled reports whether a pod was made for a gang, or has started in one as a guest.
func Enrolled(pod *corev1.Pod) bool { return pod.Annotations[seatAnnotation] != "" && !GatedGuest(pod) }

// Live reports whether a pod takes room, or may come to. One that is deleted before its bind never will.
func Live(pod *corev1.Pod) bool {
	return !tracking.Ended(pod) && (pod.DeletionTimestamp == nil || pod.Spec.NodeName != "")
}

// NodeOf returns the node that a pod is bound or pinned to, or "".
func NodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" || tracking.Gated(pod) {
		return pod.Spec.NodeName
	}
	return pod.Annotations[nodeAnnotation]
}

// PinnedAt is when a pod was ungated.
func PinnedAt(pod *corev1.Pod) time.Time {
	at, _ := time.Parse(time.RFC3339, pod.Annotations[pinnedAtAnnotation])
	return at
}

// Recalled reports whether the pod's job has been asked to stop it.
func Recalled(pod *corev1.Pod) bool { return pod.Annotations[recalledAnnotation] != "" }

// Recall asks the pod's job to stop it.
func Recall(pod *corev1.Pod, cause string) plan.Effect {
	return annotate(plan.Pods.Resource, pod, plan.Fields{recalledAnnotation: cause})
}

// Pin lets the scheduler have a pod, for one node only.
func Pin(pod *corev1.Pod, node string, now time.Time) plan.Effect {
	// So far only Muster has written the pod.
	return pin(
		pod,
		node,
		plan.Fields{"annotations": pinAnnotations(pod, node, now), "managedFields": tracking.NoManagedFields},
	)
}

// autoscalerShields keep Karpenter and Cluster Autoscaler from evicting a pod to save a node.
var autoscalerShields = map[string]string{
	"karpenter.sh/do-not-disrupt":                    "true",
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}

func pinAnnotations(pod *corev1.Pod, node string, now time.Time) plan.Fields {
	annotations := plan.Fields{nodeAnnotation: node, pinnedAtAnnotation: now.UTC().Format(time.RFC3339)}
	for key, value := range autoscalerShields {
		if _, isSet := pod.Annotations[key]; !isSet {
			annotations[key] = value
		}
	}
	return annotations
}

func pin(pod *corev1.Pod, node string, metadata plan.Fields) plan.Effect {
	spec := plan.Fields{
		"schedulingGates": []plan.Fields{{"$patch": "delete", "name": tracking.Gate}},
		"affinity":        fit.Confine(pod.Spec.Affinity, node),
	}
	changes := plan.Fields{"metadata": metadata, "spec": spec}
	return plan.Pods.Patch(pod, types.StrategicMergePatchType, changes).IfUnchanged(pod)
}

// enrol makes a new pod a gated member of a gang.
func enrol(pod *corev1.Pod, gang string, seat Seat) {
	for _, copied := range []string{nodeAnnotation, pinnedAtAnnotation, recalledAnnotation, evictedForAnnotation} {
		delete(pod.Annotations, copied)
	}
	delete(pod.Annotations, hostAnnotation)
	delete(pod.Annotations, tracking.SchedulerAnnotation)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, seatAnnotation, seat.in(gang))
	// The API server allows no gate on a pod that names its node.
	if pod.Spec.NodeName != "" {
		pod.Spec.Affinity = fit.Confine(pod.Spec.Affinity, pod.Spec.NodeName)
		pod.Spec.NodeName = ""
	}
	if pod.Spec.SchedulerName == tracking.VolcanoScheduler {
		pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	}
	if !tracking.Gated(pod) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: tracking.Gate})
	}
}
