package forecast

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	defaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// asStored stands in for a dry run, which would take the right to create pods. It knows the defaults of Kubernetes,
// of LimitRanges and of PriorityClasses, and nothing of webhooks.
func (r *rehearsal) asStored(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	defaults.SetObjectDefaults_Pod(pod)
	for _, limits := range all(r.stage.Cluster, plan.LimitRanges) {
		for _, item := range limits.Spec.Limits {
			if limits.Namespace == pod.Namespace && item.Type == corev1.LimitTypeContainer {
				fillIn(pod.Spec.InitContainers, item)
				fillIn(pod.Spec.Containers, item)
			}
		}
	}
	if class := plan.PriorityClasses.Get(r, plan.Key{Name: pod.Spec.PriorityClassName}); class != nil {
		pod.Spec.Priority = new(class.Value)
	}
	if pod.Spec.NodeName != "" {
		pod.Spec.Affinity = fit.Confine(pod.Spec.Affinity, pod.Spec.NodeName)
		pod.Spec.NodeName = ""
	}
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return r.stage.ignoresVolumes || r.isYetToBeMade(pod.Namespace, volume.PersistentVolumeClaim)
	})
	pod.Spec.ResourceClaims = r.stage.knownClaims(pod.Spec.ResourceClaims)
	return pod
}

// isYetToBeMade takes a claim that may be nil. Nothing tells where the volume of such a claim will be.
func (r *rehearsal) isYetToBeMade(namespace string, claim *corev1.PersistentVolumeClaimVolumeSource) bool {
	if claim == nil {
		return false
	}
	key := plan.Key{Namespace: namespace, Name: claim.ClaimName}
	return r.stage.comingClaims[key] || r.written[plan.Ref{Resource: plan.Claims.Resource, Key: key}] != nil
}

func fillIn(containers []corev1.Container, item corev1.LimitRangeItem) {
	over := func(usual, own corev1.ResourceList) corev1.ResourceList {
		merged := corev1.ResourceList{}
		maps.Copy(merged, usual)
		maps.Copy(merged, own)
		return merged
	}
	for i := range containers {
		resources := &containers[i].Resources
		resources.Limits = over(item.Default, resources.Limits)
		resources.Requests = over(item.DefaultRequest, resources.Requests)
	}
}
