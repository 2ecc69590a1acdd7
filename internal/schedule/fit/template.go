package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

// TemplateOf returns the parts of a pod that decide where it fits and which quotas count it.
// The result shares memory with the pod.
func TemplateOf(pod *corev1.Pod) corev1.PodTemplateSpec {
	spec := pod.Spec
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels},
		Spec: corev1.PodSpec{
			InitContainers:            slimContainers(spec.InitContainers),
			Containers:                slimContainers(spec.Containers),
			Resources:                 spec.Resources,
			Overhead:                  spec.Overhead,
			NodeSelector:              spec.NodeSelector,
			Affinity:                  spec.Affinity,
			Tolerations:               spec.Tolerations,
			TopologySpreadConstraints: spec.TopologySpreadConstraints,
			Volumes:                   plan.SchedulingVolumes(spec.Volumes),
			ResourceClaims:            spec.ResourceClaims,
			PriorityClassName:         spec.PriorityClassName,
			Priority:                  spec.Priority,
			ActiveDeadlineSeconds:     spec.ActiveDeadlineSeconds,
		},
	}
}

// SelectsPods reports whether a pod has rules about the labels of other pods.
func SelectsPods(spec *corev1.PodSpec) bool {
	affinity := spec.Affinity
	hasTerms := affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
	return hasTerms || len(spec.TopologySpreadConstraints) > 0
}

func slimContainers(containers []corev1.Container) (slim []corev1.Container) {
	for _, c := range containers {
		ports := slices.DeleteFunc(slices.Clone(c.Ports), func(p corev1.ContainerPort) bool { return p.HostPort == 0 })
		slim = append(slim, corev1.Container{
			Name:          c.Name,
			RestartPolicy: c.RestartPolicy,
			Ports:         ports,
			Resources:     c.Resources,
		})
	}
	return slim
}
