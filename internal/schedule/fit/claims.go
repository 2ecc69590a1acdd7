package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/devices"
)

var (
	unboundVolumes = plan.Volumes.IndexBy(func(pv *corev1.PersistentVolume) []string {
		if pv.Status.Phase == corev1.VolumeBound {
			return nil
		}
		return []string{""}
	})
	attachmentsByNode = plan.Attachments.IndexBy(func(a *storagev1.VolumeAttachment) []string {
		return []string{a.Spec.NodeName}
	})
	storageResources = []*plan.Resource{
		plan.Claims.Resource,
		plan.Volumes.Resource,
		plan.StorageClasses.Resource,
		plan.CSINodes.Resource,
		plan.CSIDrivers.Resource,
		plan.Capacities.Resource,
		plan.Attachments.Resource,
	}
)

// Watches are what a Cluster reads from its catalog. Any change to them concerns the keys of wake, which may be nil.
func Watches(wake func(plan.View, plan.Object) []plan.Key) []plan.Watch {
	watches := []plan.Watch{
		{Resource: plan.Namespaces.Resource, Concerns: wake},
		{Resource: plan.HyperNodes.Resource, Concerns: wake},
		plan.Volumes.Watch(nil, unboundVolumes),
		plan.Attachments.Watch(nil, attachmentsByNode),
	}
	for _, resource := range storageResources {
		watches = append(watches, plan.Watch{Resource: resource, Concerns: wake})
	}
	return append(watches, devices.Watches(wake)...)
}

// ClaimNames returns the claims that a pod mounts. Those of ephemeral volumes have names only if the pod exists.
func ClaimNames(pod *corev1.Pod) (names []string) {
	for _, v := range pod.Spec.Volumes {
		if name := claimName(pod, &v); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func claimName(pod *corev1.Pod, v *corev1.Volume) string {
	switch {
	case v.PersistentVolumeClaim != nil:
		return v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil && pod.UID != "":
		return ephemeral.VolumeClaimName(pod, v)
	default:
		return ""
	}
}

// ClaimObstacle says which claim keeps a pod from every node, or returns "".
func ClaimObstacle(catalog plan.View, pod *corev1.Pod) string {
	if len(pod.Spec.Volumes) == 0 {
		return ""
	}
	for _, resource := range storageResources {
		if !catalog.Listed(resource) {
			return fmt.Sprintf("has volumes, and the controller cannot list %s", resource.GroupResource())
		}
	}
	for _, name := range ClaimNames(pod) {
		claim := plan.Claims.Get(catalog, plan.Key{Namespace: pod.Namespace, Name: name})
		if fault := faultOf(catalog, claim); fault != "" {
			return "needs the claim " + name + ", which " + fault
		}
	}
	return ""
}

func faultOf(catalog plan.View, claim *corev1.PersistentVolumeClaim) string {
	switch {
	case claim == nil:
		return "does not exist"
	case claim.DeletionTimestamp != nil:
		return "is being deleted"
	case claim.Status.Phase == corev1.ClaimLost:
		return "has lost its volume"
	case !IsBound(claim) && !waitsForConsumer(catalog, claim):
		return "is not bound to a volume"
	default:
		return ""
	}
}

// IsBound goes by the same signs as the scheduler.
func IsBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted)
}

func waitsForConsumer(catalog plan.View, claim *corev1.PersistentVolumeClaim) bool {
	class := plan.StorageClasses.Get(catalog, plan.Key{Name: volume.GetPersistentVolumeClaimClass(claim)})
	return class != nil && claim.Spec.VolumeName == "" &&
		ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// sharedByNodes reports whether pods on several nodes may mount the claim once it is bound.
func sharedByNodes(claim *corev1.PersistentVolumeClaim) bool {
	modes := claim.Spec.AccessModes
	return slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany)
}

// defaultClass returns the name that the API server gives a claim without a class: that of the newest default.
func defaultClass(catalog plan.View) *string {
	var newest *storagev1.StorageClass
	for _, class := range plan.StorageClasses.All(catalog) {
		isDefault := class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
		if isDefault && (newest == nil || class.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = class
		}
	}
	if newest == nil {
		return nil
	}
	return &newest.Name
}
