package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TemplateOf returns the parts of a new pod that decide where it fits, with the defaults
// that the API server would give them. The result shares memory with the pod, which it changes.
func TemplateOf(pod *corev1.Pod) corev1.PodTemplateSpec {
	spec := pod.Spec
	if spec.Affinity != nil {
		mergeLabelKeys(spec.Affinity, pod.Labels)
	}
	if spec.Resources != nil {
		spec.Resources = new(withDefaultRequests(*spec.Resources))
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: corev1.PodSpec{
		InitContainers: slimContainers(
			spec.InitContainers,
			spec.HostNetwork,
		),
		Containers:                slimContainers(spec.Containers, spec.HostNetwork),
		Resources:                 spec.Resources,
		Overhead:                  spec.Overhead,
		NodeSelector:              spec.NodeSelector,
		Affinity:                  spec.Affinity,
		Tolerations:               spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints,
		Volumes: slices.DeleteFunc(
			spec.Volumes,
			func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil },
		),
	}}
}

func slimContainers(containers []corev1.Container, hostNetwork bool) (slim []corev1.Container) {
	for _, c := range containers {
		var ports []corev1.ContainerPort
		for _, port := range c.Ports {
			if hostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				ports = append(ports, port)
			}
		}
		slim = append(
			slim,
			corev1.Container{
				Name:          c.Name,
				RestartPolicy: c.RestartPolicy,
				Ports:         ports,
				Resources:     withDefaultRequests(c.Resources),
			},
		)
	}
	return slim
}

func withDefaultRequests(r corev1.ResourceRequirements) corev1.ResourceRequirements {
	requests := corev1.ResourceList{}
	maps.Copy(requests, r.Limits)
	maps.Copy(requests, r.Requests)
	return corev1.ResourceRequirements{Requests: requests}
}

func mergeLabelKeys(affinity *corev1.Affinity, labels map[string]string) {
	var terms []corev1.PodAffinityTerm
	if affinity.PodAffinity != nil {
		terms = append(terms, affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if affinity.PodAntiAffinity != nil {
		terms = append(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	for _, term := range terms {
		add := func(keys []string, operator metav1.LabelSelectorOperator) {
			for _, key := range keys {
				if value, has := labels[key]; has && term.LabelSelector != nil {
					term.LabelSelector.MatchExpressions = append(term.LabelSelector.MatchExpressions,
						metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
				}
			}
		}
		add(term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		add(term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
}

// Confine returns an affinity that also requires one node. Terms are alternatives, so each must name it.
func Confine(affinity *corev1.Affinity, node string) *corev1.Affinity {
	confined := affinity.DeepCopy()
	if confined == nil {
		confined = &corev1.Affinity{}
	}
	if confined.NodeAffinity == nil {
		confined.NodeAffinity = &corev1.NodeAffinity{}
	}
	named := []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
	}
	required := &confined.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil {
		*required = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: named}}}
		return confined
	}
	for i := range (*required).NodeSelectorTerms {
		// An empty term matches no node, and the API server lets nothing be added to it.
		if term := &(*required).NodeSelectorTerms[i]; len(term.MatchExpressions)+len(term.MatchFields) > 0 {
			term.MatchFields = append(term.MatchFields, named...)
		}
	}
	return confined
}
