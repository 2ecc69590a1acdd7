package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

const (
	reasonForeignGate  = "ForeignGate"
	reasonProvisioning = "Provisioning"
	selectedNode       = "volume.kubernetes.io/selected-node"
)

// storage is the claims and classes that exist.
type storage struct {
	claims map[plan.Key]*corev1.PersistentVolumeClaim
	// lazyClasses bind a claim only once the scheduler has a pod that uses it.
	lazyClasses map[string]bool
}

func newStorage() storage {
	return storage{claims: map[plan.Key]*corev1.PersistentVolumeClaim{}, lazyClasses: map[string]bool{}}
}

func (s storage) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *corev1.PersistentVolumeClaim:
		s.claims[plan.KeyOf(obj)] = obj
		if w.Change == Removed {
			delete(s.claims, plan.KeyOf(obj))
		}
	case *storagev1.StorageClass:
		lazy := ptr.Deref(obj.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
		s.lazyClasses[obj.Name] = lazy && w.Change != Removed
	}
}

// claimsOf has nil for a claim that does not exist.
func (s storage) claimsOf(pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		key := plan.Key{Namespace: pod.Namespace}
		if volume.PersistentVolumeClaim != nil {
			key.Name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral != nil {
			key.Name = pod.Name + "-" + volume.Name
		}
		if key.Name != "" {
			claims = append(claims, s.claims[key])
		}
	}
	return claims
}

// unusable reports whether the scheduler would refuse every pod that has the claim.
func (s storage) unusable(claim *corev1.PersistentVolumeClaim) bool {
	if claim == nil || claim.DeletionTimestamp != nil {
		return true
	}
	awaitsPod := claim.Spec.VolumeName == "" && s.lazyClasses[ptr.Deref(claim.Spec.StorageClassName, "")]
	return claim.Status.Phase != corev1.ClaimBound && !awaitsPod
}

// provisionsFor reports whether the scheduler has asked for a volume on the pod's node, and has none yet.
func (s storage) provisionsFor(pod *corev1.Pod) bool {
	return slices.ContainsFunc(s.claimsOf(pod), func(claim *corev1.PersistentVolumeClaim) bool {
		if claim == nil || claim.Status.Phase == corev1.ClaimBound {
			return false
		}
		node, selected := claim.Annotations[selectedNode]
		return selected && node == pinnedNode(pod)
	})
}

// awaitsDriver reports whether the scheduler holds a pinned pod until its volume or its device is ready.
func (g *gangs) awaitsDriver(pod *corev1.Pod) bool {
	return g.storage.provisionsFor(pod) || g.devices.preparesFor(pod)
}

// heldByOthers reports whether a stage has all its seats and pods, and waits for what its Gang blames.
func (g *gangs) heldByOthers(gang *gangLife) (held bool) {
	for _, set := range gang.Spec.PodSets {
		for _, member := range members(set.Required) {
			s := seat{set: set.Name, member: member}
			pods := those(g.podsOn(gang, s), (*gangPod).active)
			if gang.seats[s] == "" && len(pods) == 0 {
				return false
			}
			if set.Deferred || gang.status(set.Name).Released {
				continue
			}
			if gang.seats[s] == "" || len(pods) == 0 {
				return false
			}
			held = held || g.bearsOut(gang.Status, pods[0].Pod)
		}
	}
	return held
}

func (g *gangs) bearsOut(status v1alpha1.GangStatus, pod *corev1.Pod) bool {
	switch status.Reason {
	case reasonForeignGate:
		foreign := func(gate corev1.PodSchedulingGate) bool { return gate.Name != gangGate }
		return slices.ContainsFunc(pod.Spec.SchedulingGates, foreign)
	case reasonProvisioning:
		return slices.ContainsFunc(g.storage.claimsOf(pod), g.storage.unusable) || g.awaitsClaims(pod)
	default:
		return false
	}
}
