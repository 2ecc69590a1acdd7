package node

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/results"
	"muster.dev/muster/internal/local/sandbox"
)

const (
	// claimsDir has a folder for each claim, named by its UID.
	claimsDir = "claims"
	// localDriver is the CSI driver of a volume whose class names none.
	localDriver         = "local.muster.dev"
	maxDriverNameLength = 63
)

// provisioner stands in for the provisioners of all storage classes.
func (a *agent) provisioner(ctx context.Context, claims cache.Store) cache.ResourceEventHandler {
	provision := func(obj any) {
		persist(ctx, "Provisioning a claim failed", func() error {
			latest, exists, err := claims.Get(obj)
			if !exists {
				return err
			}
			return a.provision(ctx, latest.(*corev1.PersistentVolumeClaim).DeepCopy())
		})
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    provision,
		UpdateFunc: func(_, obj any) { provision(obj) },
		DeleteFunc: func(obj any) { a.reclaim(ctx, lastState(obj).(*corev1.PersistentVolumeClaim)) },
	}
}

func (a *agent) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return nil
	}
	class, err := a.classOf(ctx, claim)
	if err != nil {
		return err
	}
	waits := ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	if waits && claim.Annotations[volume.AnnSelectedNode] == "" {
		return nil
	}
	_, err = a.client.CoreV1().PersistentVolumes().Create(ctx, volumeFor(claim, class), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	// The stock binder would do this too, but may still be starting.
	claim.Spec.VolumeName = volumeName(claim)
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	_, err = a.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) {
		// The watch brings the claim again.
		return nil
	}
	return err
}

// classOf reads live, since a cache may not yet have a class that was created just before its claim.
// It returns an empty class for one that does not exist, because manifests name the classes of their own clusters.
func (a *agent) classOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*storagev1.StorageClass, error) {
	name := volume.GetPersistentVolumeClaimClass(claim)
	if name == "" {
		return &storagev1.StorageClass{}, nil
	}
	class, err := a.client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &storagev1.StorageClass{}, nil
	}
	return class, err
}

func (a *agent) reclaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	persist(ctx, "Deleting a claim's volume failed", func() error {
		err := a.client.CoreV1().PersistentVolumes().Delete(ctx, volumeName(claim), metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			// The claim had a volume of the user's.
			return nil
		}
		return err
	})
	if a.config.KeepResults {
		return
	}
	if err := sandbox.RemoveAll(a.config.claimDir(claim)); err != nil {
		klog.ErrorS(err, "Removing a claim's folder failed")
	}
}

func (c Config) claimDir(claim *corev1.PersistentVolumeClaim) string {
	if c.KeepResults {
		return c.path(results.Folder(claim))
	}
	return c.path(claimsDir, string(claim.UID))
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func volumeFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	source := &corev1.CSIPersistentVolumeSource{Driver: driverOf(class), VolumeHandle: string(claim.UID)}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim)},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:      claim.Spec.AccessModes,
			VolumeMode:       claim.Spec.VolumeMode,
			StorageClassName: volume.GetPersistentVolumeClaimClass(claim),
			Capacity:         corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			ClaimRef:         &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			NodeAffinity:     allowedNodes(class),

			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: source},
		},
	}
}

// driverOf keeps a volume under one attach limit. The scheduler counts it for the class's provisioner
// until it is bound, and for its own driver after that.
func driverOf(class *storagev1.StorageClass) string {
	name := class.Provisioner
	if len(name) > maxDriverNameLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return localDriver
	}
	return name
}

// allowedNodes returns nil if all nodes can reach the volumes of a class.
func allowedNodes(class *storagev1.StorageClass) *corev1.VolumeNodeAffinity {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
				Key:      label.Key,
				Operator: corev1.NodeSelectorOpIn,
				Values:   label.Values,
			})
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return &corev1.VolumeNodeAffinity{Required: selector}
}
