package plan

import (
	resourceapi "k8s.io/api/resource/v1"
)

var dra = resourceapi.SchemeGroupVersion.WithKind

// These are the resources of dynamic resource allocation.
var (
	ResourceClaims         = Declare[resourceapi.ResourceClaim](dra("ResourceClaim"), "resourceclaims").optional()
	ResourceClaimTemplates = Declare[resourceapi.ResourceClaimTemplate](
		dra("ResourceClaimTemplate"),
		"resourceclaimtemplates",
	).optional()

	DeviceClasses = Declare[resourceapi.DeviceClass](dra("DeviceClass"), "deviceclasses").
			clusterScoped().optional()
	ResourceSlices = Declare[resourceapi.ResourceSlice](dra("ResourceSlice"), "resourceslices").
			clusterScoped().optional()
	DeviceTaintRules = Declare[resourceapi.DeviceTaintRule](dra("DeviceTaintRule"), "devicetaintrules").
				clusterScoped().optional()
)

func (t Typed[T]) optional() Typed[T] {
	t.Optional = true
	return t
}
