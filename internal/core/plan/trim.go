package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trimPod keeps what reconcilers read. Pods are only ever patched, so nothing that is dropped is lost.
func trimPod(pod *corev1.Pod) {
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	spec := pod.Spec
	status := pod.Status
	pod.Spec = corev1.PodSpec{NodeName: spec.NodeName, SchedulingGates: spec.SchedulingGates}
	pod.Status = corev1.PodStatus{
		Phase:                 status.Phase,
		Reason:                status.Reason,
		Message:               status.Message,
		ObservedGeneration:    status.ObservedGeneration,
		PodIP:                 status.PodIP,
		Conditions:            status.Conditions,
		ContainerStatuses:     trimStatuses(status.ContainerStatuses),
		InitContainerStatuses: trimStatuses(status.InitContainerStatuses),
	}
	if PodEnded(pod) {
		return
	}
	// These fields decide how much room and quota the pod takes, and where its neighbours fit.
	pod.Spec.Containers = trimContainers(spec.Containers)
	pod.Spec.InitContainers = trimContainers(spec.InitContainers)
	shareResources(pod.Status.ContainerStatuses, pod.Spec.Containers)
	shareResources(pod.Status.InitContainerStatuses, pod.Spec.InitContainers)
	pod.Spec.Resources = spec.Resources
	pod.Spec.Overhead = spec.Overhead
	pod.Spec.Affinity = spec.Affinity
	pod.Spec.PriorityClassName = spec.PriorityClassName
	pod.Spec.ActiveDeadlineSeconds = spec.ActiveDeadlineSeconds
	pod.Spec.Volumes = SchedulingVolumes(spec.Volumes)
	pod.Spec.ResourceClaims = spec.ResourceClaims
	pod.Status.Resources = status.Resources
	pod.Status.AllocatedResources = status.AllocatedResources
	pod.Status.NominatedNodeName = status.NominatedNodeName
	if spec.NodeName == "" {
		pod.Spec.NodeSelector = spec.NodeSelector
		pod.Spec.Priority = spec.Priority
		pod.Spec.SchedulerName = spec.SchedulerName
		pod.Spec.Tolerations = spec.Tolerations
		pod.Spec.TopologySpreadConstraints = spec.TopologySpreadConstraints
	}
}

// SchedulingVolumes returns the volumes that the scheduler looks at: claims, and disks that are attached to a node.
func SchedulingVolumes(volumes []corev1.Volume) []corev1.Volume {
	if !slices.ContainsFunc(volumes, bearsOnScheduling) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(volumes), func(v corev1.Volume) bool { return !bearsOnScheduling(v) })
}

func bearsOnScheduling(v corev1.Volume) bool {
	claimed := v.PersistentVolumeClaim != nil || v.Ephemeral != nil
	cloudDisk := v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.Cinder != nil
	return claimed || cloudDisk || v.RBD != nil || v.ISCSI != nil || v.PortworxVolume != nil
}

// PodEnded reports whether the pod's phase is terminal.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{
			Name:          c.Name,
			Resources:     c.Resources,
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

// shareResources lets each status use the lists of its container's spec where they are equal, as they are except
// during a resize. Even a short list takes some 700 bytes, so the kubelet's three copies would be a third of a pod.
func shareResources(statuses []corev1.ContainerStatus, containers []corev1.Container) {
	for i := range statuses {
		status := &statuses[i]
		n := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == status.Name })
		if n < 0 {
			continue
		}
		wanted := containers[n].Resources
		share(&status.AllocatedResources, wanted.Requests)
		if status.Resources != nil {
			share(&status.Resources.Requests, wanted.Requests)
			share(&status.Resources.Limits, wanted.Limits)
		}
	}
}

func share(list *corev1.ResourceList, other corev1.ResourceList) {
	if len(*list) > 0 && maps.EqualFunc(*list, other, resource.Quantity.Equal) {
		*list = other
	}
}

// trimMetadata drops the copy of the whole object that kubectl keeps.
func trimMetadata(metadata metav1.ObjectMeta) metav1.ObjectMeta {
	delete(metadata.Annotations, corev1.LastAppliedConfigAnnotation)
	return metadata
}

// trimNode drops the list of images, which is most of a node.
func trimNode(node *corev1.Node) { node.Status.Images = nil }
