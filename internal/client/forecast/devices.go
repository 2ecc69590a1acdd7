package forecast

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/schedule/devices"
)

// readDevices lists some of the resources of devices, and takes the others for unknown.
func (c *Cluster) readDevices(ctx context.Context, api *restapi.API, resources []*plan.Resource) error {
	denied, err := c.objects.ListOptional(ctx, api, resources...)
	isKnown := func(r *plan.Resource) bool { return slices.Contains(resources, r) && !slices.Contains(denied, r) }
	c.unknownOfDevices = slices.DeleteFunc(slices.Clone(devices.Resources), isKnown)
	hasNone := isKnown(plan.DeviceClasses.Resource) && len(c.objects[plan.DeviceClasses.Resource]) == 0
	if len(denied) > 0 && !hasNone {
		c.Notes = append(c.Notes, "you may not list "+denied[0].Plural+", so claims of devices may be left out")
	}
	return err
}

// knownClaims leaves out those of a pod that would seem to lack what only could not be listed.
func (c *Cluster) knownClaims(claims []corev1.PodResourceClaim) []corev1.PodResourceClaim {
	isUnknown := func(r *plan.Resource) bool { return slices.Contains(c.unknownOfDevices, r) }
	if isUnknown(plan.DeviceClasses.Resource) || isUnknown(plan.ResourceSlices.Resource) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(claims), func(claim corev1.PodResourceClaim) bool {
		if claim.ResourceClaimName != nil {
			return isUnknown(plan.ResourceClaims.Resource)
		}
		return isUnknown(plan.ResourceClaimTemplates.Resource)
	})
}

// slicesOn returns those whose devices are tied to a node.
func (c *Cluster) slicesOn(node string) []*resourceapi.ResourceSlice {
	return slices.DeleteFunc(all(c, plan.ResourceSlices), func(s *resourceapi.ResourceSlice) bool {
		return ptr.Deref(s.Spec.NodeName, "") != node
	})
}

// sliceFor returns a slice like the model, as its driver would publish it for another node.
func sliceFor(node string, model *resourceapi.ResourceSlice) *resourceapi.ResourceSlice {
	s := model.DeepCopy()
	s.Name += "-" + node
	s.UID = types.UID(s.Name)
	s.Spec.NodeName = &node
	s.Spec.Pool.Name += "-" + node
	return s
}
