package why

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/profile"
)

// CrashesInALoop is how many failures in a row, with nothing to end them, make a crash loop.
const CrashesInALoop = profile.CrashesInALoop

func unschedulable(pod *corev1.Pod) bool {
	return tracking.Active(pod) && tracking.Condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

// foreignGate returns the first scheduling gate of a pod that is not Muster's, or "".
func foreignGate(pod *corev1.Pod) string {
	for _, gate := range pod.Spec.SchedulingGates {
		if gate.Name != tracking.Gate {
			return gate.Name
		}
	}
	return ""
}

// PodCause returns why a pod of a job makes no progress, or "".
func PodCause(job workload.State, pod *corev1.Pod, now time.Time) string {
	scheduled := tracking.Condition(pod, corev1.PodScheduled)
	untouched := pod.Status.StartTime == nil && pod.Status.Phase != corev1.PodRunning &&
		scheduled.Status != corev1.ConditionTrue && now.Sub(pod.CreationTimestamp.Time) > workload.UnclaimedPatience
	switch {
	case pod.DeletionTimestamp != nil:
		return ""
	case unschedulable(pod):
		return fmt.Sprintf("pod %s fits no node: %s", pod.Name, scheduled.Message)
	case tracking.Gated(pod) && job.Blocked():
		return job.Blocker.Message
	case foreignGate(pod) != "":
		return fmt.Sprintf("pod %s has the scheduling gate %s", pod.Name, foreignGate(pod))
	case tracking.Gated(pod):
		return ""
	case untouched && pod.Spec.NodeName != "":
		return fmt.Sprintf("pod %s names the node %s, which has not taken it", pod.Name, pod.Spec.NodeName)
	case untouched && pod.Spec.SchedulerName != corev1.DefaultSchedulerName:
		return fmt.Sprintf("pod %s names the scheduler %s, which has not taken it", pod.Name, pod.Spec.SchedulerName)
	}
	for _, status := range tracking.Containers(pod) {
		if cause := containerCause(job, pod, status); cause != "" {
			return fmt.Sprintf("container %s of pod %s %s", status.Name, pod.Name, cause)
		}
	}
	return ""
}

// cannotStart are the reasons of a container that will wait until something else changes.
var cannotStart = []string{
	profile.ReasonConfigError,
	profile.ReasonImagePullBackOff,
	profile.ReasonImageNeverPull,
	profile.ReasonInvalidImageName,
}

func containerCause(job workload.State, pod *corev1.Pod, status corev1.ContainerStatus) string {
	waiting := status.State.Waiting
	switch {
	case waiting == nil:
		return ""
	case slices.Contains(cannotStart, waiting.Reason):
		return "cannot start: " + waiting.Message
	// Only a local node gives such a wait a message, and only for a volume that it cannot mount.
	case slices.Contains(usualWaits, waiting.Reason) && waiting.Message != "":
		return "cannot start: " + waiting.Message
	case waiting.Reason != profile.ReasonCrashLoop || status.RestartCount+1 < CrashesInALoop:
		return ""
	}
	// A Job's limit counts restarts only under OnFailure, but a container can have a policy of its own.
	endless := job.ToleratesRestarts || pod.Spec.RestartPolicy != corev1.RestartPolicyOnFailure
	isRunning := func(s corev1.ContainerStatus) bool { return s.State.Running != nil }
	hasDeadline := !job.Deadline.IsZero() || pod.Spec.ActiveDeadlineSeconds != nil
	if !endless || hasDeadline || slices.ContainsFunc(pod.Status.ContainerStatuses, isRunning) {
		return ""
	}
	const looping = "is crash-looping: it has ended %d times, and no limit or deadline will stop that"
	return fmt.Sprintf(looping, status.RestartCount+1)
}
