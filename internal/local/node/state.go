package node

import (
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"muster.dev/muster/internal/local/profile"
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
			State: waiting("PodInitializing", ""),
		}
	}
	// These are there if the cluster was stopped while the pod ran.
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		s.containers[status.Name] = status
		if running := status.State.Running; running != nil {
			s.exit(status.Name, corev1.ContainerStateTerminated{
				ExitCode:   killedBy(syscall.SIGKILL),
				Reason:     "ContainerStatusUnknown",
				StartedAt:  running.StartedAt,
				FinishedAt: now(),
			})
		}
	}
	return s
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

func (s *podState) finish(succeeded bool, generation int64) {
	s.final = corev1.PodFailed
	s.generation = generation
	if succeeded && s.reason == "" {
		s.final = corev1.PodSucceeded
	}
	for name, status := range s.containers {
		if status.State.Waiting != nil && status.LastTerminationState.Terminated != nil {
			status.State = status.LastTerminationState
			s.containers[name] = status
		}
	}
}

func (s *podState) loseToShutdown(pod *corev1.Pod) {
	s.reason = reasonShutdown
	s.message = "The cluster was stopped while the pod ran"
	s.finish(false, pod.Generation)
}

func (s *podState) refuse(pod *corev1.Pod, cause string) {
	s.reason = reasonRefused
	s.message = "Pod was rejected: " + cause
	s.finish(false, pod.Generation)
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
	case s.initialized && !slices.ContainsFunc(status.ContainerStatuses, neverRan):
		status.Phase = corev1.PodRunning
	}
	setCondition(&status, corev1.PodScheduled, true)
	setCondition(&status, corev1.PodInitialized, s.initialized)
	setCondition(&status, corev1.ContainersReady, ready)
	setCondition(&status, corev1.PodReady, ready && gatesOpen(pod))
	if _, c := podutil.GetPodCondition(&status, corev1.PodReady); s.unsupported != "" && !ready {
		c.Reason = "Unsupported"
		c.Message = s.unsupported
	}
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

func (s *podState) containersReady(pod *corev1.Pod) bool {
	unready := func(c corev1.Container) bool { return !profile.IsPlainInit(pod, &c) && !s.containers[c.Name].Ready }
	return !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), unready)
}

func neverRan(status corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && status.LastTerminationState.Terminated == nil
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
