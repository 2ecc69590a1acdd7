package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// trimPod keeps what kinds and admission read. Pods are only ever patched, so nothing that is dropped is lost.
func trimPod(pod *corev1.Pod) {
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	spec := pod.Spec
	status := pod.Status
	pod.Spec = corev1.PodSpec{NodeName: spec.NodeName, SchedulingGates: spec.SchedulingGates}
	pod.Status = corev1.PodStatus{
		Phase:              status.Phase,
		Reason:             status.Reason,
		Message:            status.Message,
		ObservedGeneration: status.ObservedGeneration,
		PodIP:              status.PodIP,
		Conditions:         status.Conditions,
		ContainerStatuses: trimStatuses(
			status.ContainerStatuses,
		),
		InitContainerStatuses: trimStatuses(status.InitContainerStatuses),
	}
	if PodEnded(pod) {
		return
	}
	// These decide how much room it takes, and where it and its neighbours fit.
	kept := &pod.Spec
	kept.Containers = trimContainers(spec.Containers)
	kept.InitContainers = trimContainers(spec.InitContainers)
	kept.Resources = spec.Resources
	kept.Overhead = spec.Overhead
	pod.Status.Resources = status.Resources
	pod.Status.AllocatedResources = status.AllocatedResources
	kept.Affinity = spec.Affinity
	kept.TopologySpreadConstraints = spec.TopologySpreadConstraints
	if spec.NodeName == "" {
		kept.NodeSelector = spec.NodeSelector
		kept.Tolerations = spec.Tolerations
		kept.Volumes = slices.DeleteFunc(
			spec.Volumes,
			func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil },
		)
	}
}

// PodEnded reports whether the pod's phase is terminal.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{
			Name:          c.Name,
			Resources:     corev1.ResourceRequirements{Requests: c.Resources.Requests},
			Ports:         c.Ports,
			RestartPolicy: c.RestartPolicy,
		}
	}
	return containers
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{
			Name:                 s.Name,
			State:                s.State,
			LastTerminationState: s.LastTerminationState,
			Ready:                s.Ready,
			RestartCount:         s.RestartCount,
			Resources:            s.Resources,
			AllocatedResources:   s.AllocatedResources,
		}
	}
	return statuses
}

// trimNode drops the list of images, which is most of a node.
func trimNode(node *corev1.Node) { node.Status.Images = nil }
