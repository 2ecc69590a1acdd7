package follow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/tracking"
)

const (
	// crashesInALoop is how many failures in a row, with nothing to end them, make a crash loop.
	crashesInALoop = 4
	// nearDeadline is how long a run waits for a stalled job to fail by its own deadline.
	nearDeadline = 30 * time.Second
	// unclaimedPatience is how long a job may go without any status before that is worth a word.
	unclaimedPatience = 10 * time.Second
)

// cause returns why some of the job's work is not starting, and whether none of it is under way either.
func (j *Job) cause(now time.Time) (cause string, idle bool) {
	if j.State.Phase == "" && j.State.Hold == "" && now.Sub(j.submitted) > unclaimedPatience {
		return "no controller has taken it up; is Muster's controller running on this cluster?", true
	}
	cause, idle = j.State.Hold, true
	if j.crashes >= crashesInALoop && j.State.Failed == j.countedBefore && j.State.Deadline.IsZero() {
		cause = fmt.Sprintf("it is crash-looping: %d pods in a row have failed, and none counts against a limit", j.crashes)
	}
	pods := slices.SortedFunc(maps.Values(j.pods), func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, pod := range pods {
		podCause := j.podCause(pod, now)
		cause, idle = cmp.Or(cause, podCause), idle && podCause != ""
	}
	return cause, idle && cause != ""
}

func (j *Job) podCause(pod *corev1.Pod, now time.Time) string {
	scheduled := tracking.Condition(pod, corev1.PodScheduled)
	untouched := pod.Status.StartTime == nil && scheduled.Status != corev1.ConditionTrue && now.Sub(pod.CreationTimestamp.Time) > unclaimedPatience
	switch {
	case pod.DeletionTimestamp != nil:
		return ""
	case scheduled.Reason == corev1.PodReasonUnschedulable:
		return fmt.Sprintf("pod %s fits no node: %s", pod.Name, scheduled.Message)
	case tracking.Gated(pod):
		return j.State.Hold
	case len(pod.Spec.SchedulingGates) > 0:
		return fmt.Sprintf("pod %s has the scheduling gate %s", pod.Name, pod.Spec.SchedulingGates[0].Name)
	case untouched && pod.Spec.NodeName != "":
		return fmt.Sprintf("pod %s names the node %s, which has not taken it", pod.Name, pod.Spec.NodeName)
	case untouched && pod.Spec.SchedulerName != corev1.DefaultSchedulerName:
		return fmt.Sprintf("pod %s names the scheduler %s, which has not taken it", pod.Name, pod.Spec.SchedulerName)
	}
	for _, status := range tracking.Containers(pod) {
		if cause := j.containerCause(pod, status); cause != "" {
			return fmt.Sprintf("container %s of pod %s %s", status.Name, pod.Name, cause)
		}
	}
	return ""
}

func (j *Job) containerCause(pod *corev1.Pod, status corev1.ContainerStatus) string {
	waiting := status.State.Waiting
	switch {
	case waiting == nil:
		return ""
	case slices.Contains([]string{node.ReasonConfigError, "ImagePullBackOff", "InvalidImageName"}, waiting.Reason):
		return "cannot start: " + waiting.Message
	case waiting.Reason != node.ReasonCrashLoop || status.RestartCount+1 < crashesInALoop:
		return ""
	}
	// A Job's limit counts restarts only under OnFailure, but a container can have a policy of its own.
	endless := j.State.ToleratesRestarts || pod.Spec.RestartPolicy != corev1.RestartPolicyOnFailure
	working := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
	if endless && !working && j.State.Deadline.IsZero() && pod.Spec.ActiveDeadlineSeconds == nil {
		return fmt.Sprintf("is crash-looping: it has ended %d times, and no limit or deadline will stop that", status.RestartCount+1)
	}
	return ""
}

// stalls returns each unfinished job's cause, if none of them can progress. One that
// can may yet free what the others wait for.
func stalls(jobs []*Job, now time.Time) map[*Job]string {
	causes := map[*Job]string{}
	for _, j := range jobs {
		if !j.underWay() {
			continue
		}
		cause, idle := j.cause(now)
		if deadline := j.State.Deadline; !idle || (!deadline.IsZero() && deadline.Sub(now) < nearDeadline) {
			return nil
		}
		causes[j] = cause
	}
	return causes
}
