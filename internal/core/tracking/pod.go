// Package tracking is how reconcilers keep pods in the API until they are accounted for: the
// finalizer, the ledger on the job, and the release of pods whose job is gone.
package tracking

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

const (
	// Finalizer keeps a pod in the API until its outcome is stored on its job.
	Finalizer = "muster.dev/tracking"
	// Gate keeps a pod from the scheduler until its gang may start.
	Gate = "muster.dev/gang"
	// AttemptAnnotation tells which entry of its job's ledger a pod was made for.
	AttemptAnnotation = "muster.dev/attempt"
	// StoppedAnnotation is the time at which a pod was given a deadline in place of a delete.
	StoppedAnnotation = "muster.dev/stopped"
)

// Held reports whether the pod has Muster's finalizer.
func Held(pod *corev1.Pod) bool { return slices.Contains(pod.Finalizers, Finalizer) }

// Gated reports whether the pod has Muster's scheduling gate.
func Gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: Gate})
}

// Ended reports whether the pod's phase is terminal.
func Ended(pod *corev1.Pod) bool { return plan.PodEnded(pod) }

// Active reports whether the pod has neither ended nor been deleted.
func Active(pod *corev1.Pod) bool { return !Ended(pod) && pod.DeletionTimestamp == nil }

// Terminating reports whether the pod has been deleted and may still be running.
func Terminating(pod *corev1.Pod) bool { return !Ended(pod) && pod.DeletionTimestamp != nil }

// EndedOnItsOwn reports whether the pod ended before its node learned of any delete.
// A delete raises the pod's generation, and the node's report says which one it had
// seen. Timestamps would not do: they come from two clocks, in whole seconds.
func EndedOnItsOwn(pod *corev1.Pod) bool {
	seen := pod.Status.ObservedGeneration
	return Ended(pod) && (pod.DeletionTimestamp == nil || (seen > 0 && seen < pod.Generation))
}

// SucceededOnItsOwn reports whether the pod has succeeded, and not because of a delete.
func SucceededOnItsOwn(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded && EndedOnItsOwn(pod)
}

// Condition returns the pod's condition of a type, or a zero one.
func Condition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Ready reports whether the pod's Ready condition is true.
func Ready(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Containers returns the statuses of the pod's containers, then of its init containers.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}

// Restarts sums the restart counts of all the pod's containers.
func Restarts(pod *corev1.Pod) int {
	sum := 0
	for _, status := range Containers(pod) {
		sum += int(status.RestartCount)
	}
	return sum
}

// FinishTime is the best evidence on the pod of when it stopped working.
func FinishTime(pod *corev1.Pod) time.Time {
	if last := lastExit(pod); !last.IsZero() {
		return last
	}
	ready := Condition(pod, corev1.PodReady)
	if ready.Status == corev1.ConditionFalse && !ready.LastTransitionTime.IsZero() {
		return ready.LastTransitionTime.Time
	}
	if pod.DeletionTimestamp != nil {
		return DeletedAt(pod)
	}
	return pod.CreationTimestamp.Time
}

// DeletedAt is when a deleted pod was deleted. Its timestamp is the end of its grace period.
func DeletedAt(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// lastExit returns when the last container ended. It is zero while a container is still running.
func lastExit(pod *corev1.Pod) time.Time {
	var last time.Time
	for _, status := range Containers(pod) {
		if status.State.Running != nil {
			return time.Time{}
		}
		if exit := status.State.Terminated; exit != nil && exit.FinishedAt.After(last) {
			last = exit.FinishedAt.Time
		}
	}
	return last
}

// Release removes the finalizer. It holds for any version of the pod, so it never
// conflicts with the kubelet.
func Release(pod *corev1.Pod) plan.Effect {
	metadata := plan.Fields{dropFinalizers: []string{Finalizer}}
	if Ended(pod) && !InPodGroup(pod) {
		// Field owners serve only server-side apply, which nobody uses on an ended pod.
		metadata["managedFields"] = NoManagedFields
	}
	return patchMetadata(pod, metadata)
}

// ReleaseCustom removes the finalizer from a custom resource, where a patch can only replace the whole list.
func ReleaseCustom(resource *plan.Resource, obj plan.Object) plan.Effect {
	others := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), func(f string) bool { return f == Finalizer })
	return patchCustomMetadata(resource, obj, plan.Fields{"finalizers": others})
}

// NoManagedFields clears an object's managedFields in a patch. Without field owners to track,
// the server takes this and every later write faster, and stores and sends a smaller object.
var NoManagedFields = []plan.Fields{{}}

const dropFinalizers = "$deleteFromPrimitiveList/finalizers"

func patchMetadata(pod *corev1.Pod, metadata plan.Fields) plan.Effect {
	return plan.Pods.Patch(pod, types.StrategicMergePatchType, plan.Fields{"metadata": metadata})
}

// Settled reports whether the pod has ended and been released, so that its job has nothing more to do for it.
func Settled(pod *corev1.Pod) bool { return Ended(pod) && !Held(pod) }
