package tracking

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

const (
	// VolcanoScheduler is the scheduler name by which a pod asks for Volcano.
	VolcanoScheduler = "volcano"
	// SchedulerAnnotation keeps that name on a pod which the admission policy has gated, and given to the stock
	// scheduler.
	SchedulerAnnotation = "muster.dev/scheduler-name"
)

// InPodGroup reports whether the admission policy has taken the pod. Its gate and its seat are then its PodGroup's
// concern, whoever controls the pod.
func InPodGroup(pod *corev1.Pod) bool {
	return pod.Annotations[SchedulerAnnotation] == VolcanoScheduler
}

// AwaitsPodGroup reports whether a pod is gated until its PodGroup has a seat for it.
func AwaitsPodGroup(pod *corev1.Pod) bool { return Gated(pod) && Active(pod) && InPodGroup(pod) }

// Ungate lets the scheduler have a pod, for any node.
func Ungate(pod *corev1.Pod) plan.Effect {
	spec := plan.Fields{"schedulingGates": []plan.Fields{{"$patch": "delete", "name": Gate}}}
	return plan.Pods.Patch(pod, types.StrategicMergePatchType, plan.Fields{"spec": spec})
}

// awaitsJob reports whether a pod can start only if the job that made it goes on.
func awaitsJob(pod *corev1.Pod) bool { return Gated(pod) && Active(pod) && !InPodGroup(pod) }

// Stranded reports whether a pod waits for Volcano's scheduler, because the policy did not take it when it was created.
func Stranded(pod *corev1.Pod) bool {
	return pod.Spec.SchedulerName == VolcanoScheduler && pod.Spec.NodeName == "" && Active(pod)
}
