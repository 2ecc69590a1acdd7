package node

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// claimsDir has a folder for each claim, named by its UID.
const claimsDir = "claims"

// provisioner gives every claim a volume, of whatever class and size, that all nodes share.
func (a *agent) provisioner(ctx context.Context) cache.ResourceEventHandler {
	bind := func(obj any) {
		// After a conflict, the watch brings the claim again.
		if err := a.bind(
			ctx,
			obj.(*corev1.PersistentVolumeClaim).DeepCopy(),
		); err != nil &&
			!apierrors.IsConflict(err) {
			klog.ErrorS(err, "Binding a claim failed")
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    bind,
		UpdateFunc: func(_, obj any) { bind(obj) },
		DeleteFunc: func(obj any) {
			uid := string(lastState(obj).(*corev1.PersistentVolumeClaim).UID)
			// The claim may have had a volume of the user's.
			_ = a.client.CoreV1().PersistentVolumes().Delete(ctx, "pvc-"+uid, metav1.DeleteOptions{})
			if err := RemoveAll(a.config.path(claimsDir, uid)); err != nil {
				klog.ErrorS(err, "Removing a claim's folder failed")
			}
		},
	}
}

func (a *agent) bind(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil {
		return nil
	}
	claim.Spec.VolumeName = "pvc-" + string(claim.UID)
	_, err := a.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:      claim.Spec.AccessModes,
			VolumeMode:       claim.Spec.VolumeMode,
			StorageClassName: ptr.Deref(claim.Spec.StorageClassName, ""),
			Capacity: corev1.ResourceList{
				corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage(),
			},
			ClaimRef: &corev1.ObjectReference{
				Namespace: claim.Namespace,
				Name:      claim.Name,
				UID:       claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "local.muster.dev", VolumeHandle: string(claim.UID)},
			},
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	// The stock binder would do this too, but may still be starting.
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	_, err = a.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
	return err
}
