package node

import (
	"fmt"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/podlog"
)

// podState is what the node knows of a pod, from which the pod's status follows.
type podState struct {
	started     metav1.Time
	containers  map[string]corev1.ContainerStatus
	initialized bool
	address     string
	// unsupported is why a probe is not run.
	unsupported string
	// final is the terminal phase, and generation that of the pod when it got there.
	final      corev1.PodPhase
	generation int64
	// reason is set when the node itself fails the pod.
	reason, message string
}

const (
	reasonShutdown = "NodeShutdown"
	reasonRefused  = "UnexpectedAdmissionError"
)

func newPodState(pod *corev1.Pod) podState {
	s := podState{started: now(), containers: map[string]corev1.ContainerStatus{}}
	if pod.Status.StartTime != nil {
		s.started = *pod.Status.StartTime
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		s.containers[c.Name] = corev1.ContainerStatus{
			Name:  c.Name,
			Image: c.Image,
			State: waiting(usualWait(pod), ""),
		}
	}
	// These are there if the cluster was stopped while the pod ran.
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		s.containers[status.Name] = status
		if running := status.State.Running; running != nil {
			s.exit(status.Name, corev1.ContainerStateTerminated{
				ExitCode:   killedBy(syscall.SIGKILL),
				Reason:     podlog.ReasonStatusUnknown,
				StartedAt:  running.StartedAt,
				FinishedAt: now(),
			})
		}
	}
	return s
}

// usualWait is the reason of a container that has yet to start.
func usualWait(pod *corev1.Pod) string {
	if len(pod.Spec.InitContainers) > 0 {
		return "PodInitializing"
	}
	return "ContainerCreating"
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// enter moves a container to a state, and remembers the exit that it leaves behind.
func (s *podState) enter(name string, state corev1.ContainerState) {
	status := s.containers[name]
	if status.State.Terminated != nil {
		status.LastTerminationState = status.State
	}
	if state.Running != nil && status.LastTerminationState.Terminated != nil {
		status.RestartCount++
	}
	status.State = state
	status.Ready = state.Running != nil
	status.Started = new(state.Running != nil)
	s.containers[name] = status
}

func (s *podState) wait(name, reason, message string) { s.enter(name, waiting(reason, message)) }

func (s *podState) start(name string, at metav1.Time) {
	s.enter(name, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}})
}

func (s *podState) mark(name string, started, ready bool) {
	status := s.containers[name]
	status.Started = &started
	status.Ready = ready
	s.containers[name] = status
}

func (s *podState) setImageID(name, id string) {
	status := s.containers[name]
	status.ImageID = id
	s.containers[name] = status
}

func (s *podState) exit(name string, exit corev1.ContainerStateTerminated) {
	s.enter(name, corev1.ContainerState{Terminated: &exit})
}

func (s *podState) finish(pod *corev1.Pod, succeeded bool) {
	s.final = corev1.PodFailed
	s.generation = pod.Generation
	if succeeded && s.reason == "" {
		s.final = corev1.PodSucceeded
	}
	for name, status := range s.containers {
		if status.State.Waiting != nil && status.LastTerminationState.Terminated != nil {
			status.State = status.LastTerminationState
			s.containers[name] = status
		}
	}
	s.failUnstarted(pod)
}

// failUnstarted gives the containers that were due to start an exit code, as a kubelet does. Failure policies match it.
func (s *podState) failUnstarted(pod *corev1.Pod) {
	due := pod.Spec.Containers
	if len(pod.Spec.InitContainers) > 0 && !s.initialized {
		due = pod.Spec.InitContainers[:1]
	}
	for _, c := range due {
		if podlog.NeverRan(s.containers[c.Name]) {
			s.exit(c.Name, corev1.ContainerStateTerminated{
				ExitCode: killedBy(syscall.SIGKILL),
				Reason:   podlog.ReasonStatusUnknown,
				Message:  "The pod was stopped before the container started",
			})
		}
	}
}

func (s *podState) loseToShutdown(pod *corev1.Pod) {
	s.reason = reasonShutdown
	s.message = "The cluster was stopped while the pod ran"
	s.finish(pod, false)
}

func (s *podState) refuse(pod *corev1.Pod, cause string) {
	s.reason = reasonRefused
	s.message = "Pod was rejected: " + cause
	s.finish(pod, false)
}

// status lays the state over the pod's stored status, whose other fields have other writers.
func (s *podState) status(pod *corev1.Pod) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.StartTime = &s.started
	status.ObservedGeneration = pod.Generation
	if s.reason == reasonRefused {
		// A kubelet reports no containers for a pod that it has not admitted.
		status.Phase = s.final
		status.Reason = s.reason
		status.Message = s.message
		return status
	}
	status.HostIP = loopback
	status.HostIPs = []corev1.HostIP{{IP: loopback}}
	if s.address != "" {
		status.PodIP = s.address
		status.PodIPs = []corev1.PodIP{{IP: s.address}}
	}
	status.InitContainerStatuses = s.statusesOf(pod.Spec.InitContainers)
	status.ContainerStatuses = s.statusesOf(pod.Spec.Containers)
	ready := s.final == "" && s.containersReady(pod)
	switch {
	case s.final != "":
		status.Phase = s.final
		status.Reason = s.reason
		status.Message = s.message
		status.ObservedGeneration = s.generation
	case s.initialized && !slices.ContainsFunc(status.ContainerStatuses, podlog.NeverRan):
		status.Phase = corev1.PodRunning
	}
	setCondition(&status, corev1.PodScheduled, true)
	setCondition(&status, corev1.PodInitialized, s.initialized)
	setCondition(&status, corev1.ContainersReady, ready)
	setCondition(&status, corev1.PodReady, ready && gatesOpen(pod))
	_, readiness := podutil.GetPodCondition(&status, corev1.PodReady)
	readiness.Reason, readiness.Message = s.whyUnready(pod)
	if s.reason == reasonShutdown {
		setCondition(&status, corev1.DisruptionTarget, true)
	}
	return status
}

func (s *podState) statusesOf(containers []corev1.Container) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for _, c := range containers {
		statuses = append(statuses, s.containers[c.Name])
	}
	return statuses
}

func (s *podState) containersReady(pod *corev1.Pod) bool { return len(s.unreadyContainers(pod)) == 0 }

func (s *podState) unreadyContainers(pod *corev1.Pod) (names []string) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if !profile.IsPlainInit(pod, &c) && !s.containers[c.Name].Ready {
			names = append(names, c.Name)
		}
	}
	return names
}

// whyUnready is for the Ready condition, whose message "muster why" shows.
func (s *podState) whyUnready(pod *corev1.Pod) (reason, message string) {
	switch unready := s.unreadyContainers(pod); {
	case s.final != "":
		return "", ""
	case len(unready) > 0 && s.unsupported != "":
		return "Unsupported", s.unsupported
	case len(unready) > 0:
		return "ContainersNotReady", fmt.Sprint("containers with unready status: ", unready)
	case !gatesOpen(pod):
		return "ReadinessGatesNotReady", "the condition of a readiness gate is not True"
	default:
		return "", ""
	}
}

func gatesOpen(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		_, condition := podutil.GetPodCondition(&pod.Status, gate.ConditionType)
		return condition == nil || condition.Status != corev1.ConditionTrue
	})
}

func setCondition(status *corev1.PodStatus, conditionType corev1.PodConditionType, holds bool) {
	value := corev1.ConditionFalse
	if holds {
		value = corev1.ConditionTrue
	}
	if _, old := podutil.GetPodCondition(status, conditionType); old == nil || old.Status != value {
		podutil.UpdatePodCondition(status, &corev1.PodCondition{Type: conditionType, Status: value})
	}
}
