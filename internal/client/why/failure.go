package why

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/schedule/gang"
)

// Failure is a pod that has failed, or has a container that did.
type Failure struct {
	Pod *corev1.Pod
	// Container is empty if none is to blame, and Exit is then zero.
	Container string
	Exit      corev1.ContainerStateTerminated
	// Stopped is set if the exit followed a delete or an eviction, and so is less telling.
	Stopped bool
	// Restarted is set if the container has run again since.
	Restarted bool
	// Unstarted is set if the container never ran, so that its exit is one that the kubelet has made up.
	Unstarted bool
}

// FailureOf finds the first container whose latest exit was a failure. It returns nil if nothing has failed.
func FailureOf(pod *corev1.Pod) *Failure {
	found := &Failure{
		Pod:     pod,
		Stopped: pod.DeletionTimestamp != nil || pod.Annotations[tracking.StoppedAnnotation] != "" || gang.Marked(pod),
	}
	for _, status := range tracking.Containers(pod) {
		exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if exit != nil && exit.ExitCode != 0 && !stoppedSidecar(pod, status) {
			found.Container = status.Name
			found.Exit = *exit
			found.Restarted = status.State.Running != nil
			found.Unstarted = podlog.NeverRan(status)
			return found
		}
	}
	if pod.Status.Phase != corev1.PodFailed {
		return nil
	}
	return found
}

// stoppedSidecar reports whether a container is a sidecar that the kubelet stopped, which is no failure.
func stoppedSidecar(pod *corev1.Pod, status corev1.ContainerStatus) bool {
	for _, c := range pod.Spec.InitContainers {
		if c.Name == status.Name {
			return c.RestartPolicy != nil && status.State.Terminated != nil
		}
	}
	return false
}

// Culprit picks from failures, oldest first: the one that the job's message names, or else one that no delete caused.
// In a gang that is the first to end, since the others tend to follow from it. Elsewhere it is the last.
func Culprit(state workload.State, ganged bool, failures []*Failure) (best *Failure) {
	// The API gives a Job's condition no field for the pod, so its message is the only place that names one.
	words := strings.FieldsFunc(state.Message, func(r rune) bool { return strings.ContainsRune(` /:,"`, r) })
	rank := func(f *Failure) int {
		switch {
		case slices.Contains(words, f.Pod.Name):
			return 2
		case f.Stopped:
			return 0
		default:
			return 1
		}
	}
	beatsBest := func(f *Failure) bool {
		if rank(f) != rank(best) {
			return rank(f) > rank(best)
		}
		endedEarlier := f.Exit.FinishedAt.Before(&best.Exit.FinishedAt)
		return endedEarlier == ganged
	}
	for _, f := range failures {
		if f != nil && mayBlame(state, f.Pod) && (best == nil || beatsBest(f)) {
			best = f
		}
	}
	return best
}

// mayBlame is false for a pod whose index has succeeded since, or could still have, if others have failed the job.
func mayBlame(state workload.State, pod *corev1.Pod) bool {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	return state.BlamedIndexes.IsZero() || (err == nil && state.BlamedIndexes.Has(index))
}

// CulpritAmong is Culprit for the pods of a job, oldest first.
func CulpritAmong(job jobs.Job, pods []*corev1.Pod) *Failure {
	var failures []*Failure
	for _, pod := range pods {
		failures = append(failures, FailureOf(pod))
	}
	return Culprit(job.State, job.Queue() != "", failures)
}

// evictedByKubelet reports whether the pod's exit code tells nothing, because the kubelet killed it for resources.
func (f *Failure) evictedByKubelet() bool { return f.Pod.Status.Reason == "Evicted" }

// disruption returns the words of a drain, a taint or the scheduler that stopped the pod, or "".
func (f *Failure) disruption() string {
	if gang.Marked(f.Pod) || Disruption(f.Pod) == f.Pod.Status.Message {
		return ""
	}
	return Disruption(f.Pod)
}

// Source is the container whose output tells most.
func (f *Failure) Source() podlog.Source {
	return podlog.SourceOf(f.Pod, cmp.Or(f.Container, f.Pod.Spec.Containers[0].Name))
}

func (f *Failure) String() string {
	if f.evictedByKubelet() {
		const format = "pod %s was evicted by the kubelet of node %s: %s"
		return fmt.Sprintf(format, f.Pod.Name, f.Pod.Spec.NodeName, strings.TrimSpace(f.Pod.Status.Message))
	}
	text := "pod " + f.Pod.Name + " failed"
	if f.Stopped {
		text = "pod " + f.Pod.Name + " was stopped"
	}
	// The reason "Error" adds nothing to an exit code.
	details := []string{strings.TrimPrefix(f.Exit.Reason, "Error"), strings.TrimSpace(f.Exit.Message)}
	switch {
	case f.Unstarted:
		text += ": container " + f.Container + " never started"
		details = nil
	case f.Container != "":
		text += fmt.Sprintf(": container %s ended with exit code %d", f.Container, f.Exit.ExitCode)
	}
	for _, detail := range append(details, f.Pod.Status.Message, f.disruption()) {
		if detail != "" {
			text += " (" + detail + ")"
		}
	}
	return text
}
