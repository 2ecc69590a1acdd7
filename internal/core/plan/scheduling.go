package plan

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

var storage = storagev1.SchemeGroupVersion.WithKind

// These resources bear on where a pod fits.
var (
	LimitRanges = Declare[corev1.LimitRange](core("LimitRange"), "limitranges")
	Capacities  = Declare[storagev1.CSIStorageCapacity](storage("CSIStorageCapacity"), "csistoragecapacities")

	StorageClasses = Declare[storagev1.StorageClass](storage("StorageClass"), "storageclasses").clusterScoped()
	CSINodes       = Declare[storagev1.CSINode](storage("CSINode"), "csinodes").clusterScoped()
	CSIDrivers     = Declare[storagev1.CSIDriver](storage("CSIDriver"), "csidrivers").clusterScoped()
	Attachments    = Declare[storagev1.VolumeAttachment](
		storage("VolumeAttachment"),
		"volumeattachments",
	).clusterScoped()
)
