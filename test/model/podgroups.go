package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// hasStatusSubresource is false for PodGroups, whose status is written with the rest.
func hasStatusSubresource(resource *plan.Resource) bool { return resource != plan.PodGroups.Resource }

// gateVolcanoPod does what the admission policy in deploy/podgroups does to a new pod.
func gateVolcanoPod(pod *corev1.Pod) {
	if pod.Spec.SchedulerName != "volcano" || pod.Spec.NodeName != "" {
		return
	}
	pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "muster.dev/scheduler-name", "volcano")
	if pod.Annotations[scheduling.KubeGroupNameAnnotationKey] == "podgroup-"+pod.Annotations["muster.dev/group-owner"] {
		delete(pod.Annotations, scheduling.KubeGroupNameAnnotationKey)
	}
	for _, copied := range []string{"seat", "pinned-to", "pinned-at", "recalled", "evicted-for", "group-owner"} {
		delete(pod.Annotations, "muster.dev/"+copied)
	}
	if gate := (corev1.PodSchedulingGate{Name: "muster.dev/gang"}); !slices.Contains(pod.Spec.SchedulingGates, gate) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, gate)
	}
}
