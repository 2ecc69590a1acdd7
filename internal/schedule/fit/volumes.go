package fit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"muster.dev/muster/internal/core/plan"
)

// Watches are what a Room reads besides nodes and pods. Any change to them concerns the keys of wake.
func Watches(wake func(plan.View, plan.Object) []plan.Key) (watches []plan.Watch) {
	for _, resource := range []*plan.Resource{plan.Claims.Resource, plan.Volumes.Resource, plan.Namespaces.Resource} {
		watches = append(watches, plan.Watch{Resource: resource, Concerns: wake})
	}
	return watches
}

// volumeRule keeps a pod within reach of its bound volumes. missing names a claim that does not exist.
func volumeRule(view plan.View, pod *corev1.Pod) (r rule, missing string) {
	var bound []*corev1.PersistentVolume
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim := plan.Claims.Get(view, plan.Key{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName})
		if claim == nil || claim.DeletionTimestamp != nil {
			missing = v.PersistentVolumeClaim.ClaimName
		} else if pv := plan.Volumes.Get(view, plan.Key{Name: claim.Spec.VolumeName}); pv != nil {
			bound = append(bound, pv)
		}
	}
	return rule{says: "out of reach of its volumes", passes: func(node fwk.NodeInfo) bool {
		return !slices.ContainsFunc(bound, func(pv *corev1.PersistentVolume) bool { return !reaches(node.Node(), pv) })
	}}, missing
}

func reaches(node *corev1.Node, pv *corev1.PersistentVolume) bool {
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion} {
		// A volume in several zones joins them with two underscores.
		if domains, own := pv.Labels[key], node.Labels[key]; domains != "" && own != "" &&
			!slices.Contains(strings.Split(domains, "__"), own) {
			return false
		}
	}
	return volume.CheckNodeAffinity(pv, node.Labels) == nil
}
