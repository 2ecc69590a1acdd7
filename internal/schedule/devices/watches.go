package devices

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

// These are values of the indexes. No node has such a name.
const (
	everywhere = "(all)"
	// roaming is for devices that are not tied to one node.
	roaming = "(roaming)"
)

func inPool(driver, pool string) string { return "(pool) " + driver + " " + pool }

func ownedBy(pod types.UID) string { return "(owner) " + string(pod) }

var (
	// slicesBy files each slice under its pool, and under its node.
	slicesBy = plan.Deriving(plan.ResourceSlices.IndexBy(func(s *resourceapi.ResourceSlice) []string {
		return []string{everywhere, inPool(s.Spec.Driver, s.Spec.Pool.Name), homeOfSlice(s)}
	}), newSlice)
	// claimsBy files each claim under its key and its owner, and one that is allocated under its node too.
	claimsBy = plan.Deriving(plan.ResourceClaims.IndexBy(func(c *resourceapi.ResourceClaim) []string {
		values := []string{plan.KeyOf(c).String()}
		if pod := ownerOf(c); pod != "" {
			values = append(values, ownedBy(pod))
		}
		if c.Status.Allocation != nil {
			values = append(values, everywhere, homeOfAllocation(c.Status.Allocation))
		}
		return values
	}), newClaim)
)

// Resources are those of dynamic resource allocation.
var Resources = []*plan.Resource{
	plan.DeviceClasses.Resource,
	plan.ResourceSlices.Resource,
	plan.ResourceClaims.Resource,
	plan.ResourceClaimTemplates.Resource,
	plan.DeviceTaintRules.Resource,
}

// Watches are what a Catalog reads. Any change to them concerns the keys of wake, which may be nil.
func Watches(wake func(plan.View, plan.Object) []plan.Key) []plan.Watch {
	watches := []plan.Watch{
		plan.ResourceSlices.Watch(nil, slicesBy.TypedIndex),
		plan.ResourceClaims.Watch(nil, claimsBy.TypedIndex),
	}
	for _, resource := range Resources {
		watches = append(watches, plan.Watch{Resource: resource, Concerns: wake})
	}
	return watches
}

// Unlisted is the obstacle to all pods with claims while a view lacks one of the Resources, and otherwise "".
func Unlisted(view plan.View) string {
	if lack := lackOf(view); lack != "" {
		return "claims devices, and " + lack
	}
	return ""
}

// UnlistedFor is Unlisted for a request of an extended resource. It is "" too if surely no class serves that.
func UnlistedFor(view plan.View, name corev1.ResourceName) string {
	lack := lackOf(view)
	if lack == "" {
		return ""
	}
	serves := func(class *resourceapi.DeviceClass) bool {
		return ptr.Deref(class.Spec.ExtendedResourceName, "") == string(name)
	}
	knowsClasses := view.Listed(plan.DeviceClasses.Resource)
	if knowsClasses && !IsImplicit(name) && !slices.ContainsFunc(plan.DeviceClasses.All(view), serves) {
		return ""
	}
	return "requests " + string(name) + ", which a DeviceClass may serve, and " + lack
}

func lackOf(view plan.View) string {
	for _, resource := range Resources {
		if !view.Listed(resource) {
			return "the controller cannot list " + resource.GroupResource().String()
		}
	}
	return ""
}
