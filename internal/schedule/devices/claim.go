package devices

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

// Claim is a ResourceClaim, prepared. Decisions share it.
type Claim struct {
	*resourceapi.ResourceClaim
	// allocation is nil while the claim has none.
	allocation *allocation
}

// allocation is the devices that a claim has or would get.
type allocation struct {
	uses  []use
	reach reach
}

// use is one device of an allocation.
type use struct {
	id structured.DeviceID
	// share is nil if the claim has the whole device.
	share *resourceapi.DeviceRequestAllocationResult
}

func newClaim(obj *resourceapi.ResourceClaim) *Claim {
	c := &Claim{ResourceClaim: obj}
	if obj.Status.Allocation != nil {
		c.allocation = allocationOf(obj.Status.Allocation)
	}
	return c
}

func allocationOf(result *resourceapi.AllocationResult) *allocation {
	a := &allocation{reach: reachOf(nil, new(result.NodeSelector == nil), result.NodeSelector)}
	for i := range result.Devices.Results {
		r := &result.Devices.Results[i]
		u := use{id: structured.MakeDeviceID(r.Driver, r.Pool, r.Device)}
		if r.ShareID != nil {
			u.share = r
		}
		// Access for an administrator keeps a device from nobody.
		if !ptr.Deref(r.AdminAccess, false) {
			a.uses = append(a.uses, u)
		}
	}
	return a
}

// ownerOf returns the pod for which a claim was made, or "".
func ownerOf(c *resourceapi.ResourceClaim) types.UID {
	if owner := metav1.GetControllerOfNoCopy(c); plan.Pods.Owns(owner) {
		return owner.UID
	}
	return ""
}

// homeOfAllocation knows the selector that the allocator writes for devices which are tied to a node.
func homeOfAllocation(result *resourceapi.AllocationResult) string {
	if result.NodeSelector == nil || len(result.NodeSelector.NodeSelectorTerms) != 1 {
		return roaming
	}
	for _, field := range result.NodeSelector.NodeSelectorTerms[0].MatchFields {
		if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
			return field.Values[0]
		}
	}
	return roaming
}

// Allocated returns the claims that have devices.
func (c *Catalog) Allocated() []*Claim { return claimsBy.Derived(c.view, everywhere) }

// AllocatedNear returns the claims that have devices of some nodes, or devices that are tied to none.
func (c *Catalog) AllocatedNear(nodes []string) []*Claim {
	near := claimsBy.Derived(c.view, roaming)
	for _, node := range nodes {
		near = append(near, claimsBy.Derived(c.view, node)...)
	}
	return near
}

// Node returns the one node that can use an allocated claim, or "".
func (c *Claim) Node() string {
	if home := homeOfAllocation(c.Status.Allocation); home != roaming {
		return home
	}
	return ""
}

// IsAbandoned reports whether the pods of an allocated claim have all ended, so that its devices will soon be free.
func (c *Claim) IsAbandoned(view plan.View) bool {
	goesOn := func(consumer resourceapi.ResourceClaimConsumerReference) bool {
		if consumer.APIGroup != "" || consumer.Resource != plan.Pods.Plural {
			return true
		}
		pod := plan.Pods.Get(view, plan.Key{Namespace: c.Namespace, Name: consumer.Name})
		return pod != nil && pod.UID == consumer.UID && !plan.PodEnded(pod) && pod.DeletionTimestamp == nil
	}
	consumers := c.Status.ReservedFor
	return (len(consumers) > 0 || c.DeletionTimestamp != nil) && !slices.ContainsFunc(consumers, goesOn)
}

// AwaitsDevices reports whether the scheduler will not bind a claim's pods until a driver has made its devices ready.
func AwaitsDevices(c *resourceapi.ResourceClaim) bool {
	hasConditions := func(r resourceapi.DeviceRequestAllocationResult) bool { return len(r.BindingConditions) > 0 }
	return c.Status.Allocation != nil && slices.ContainsFunc(c.Status.Allocation.Devices.Results, hasConditions)
}

// CountsOf returns the devices that an allocated claim has.
func (c *Catalog) CountsOf(claim *Claim) Counts {
	counts := Counts{}
	for _, result := range claim.Status.Allocation.Devices.Results {
		if !ptr.Deref(result.AdminAccess, false) {
			counts[c.ResourceOf(classOfRequest(claim.Spec.Devices.Requests, result.Request))]++
		}
	}
	return counts
}

// classOfRequest takes "REQUEST", or "REQUEST/ALTERNATIVE".
func classOfRequest(requests []resourceapi.DeviceRequest, path string) string {
	name, chosen, _ := strings.Cut(path, "/")
	for _, r := range requests {
		if r.Name == name && r.Exactly != nil {
			return r.Exactly.DeviceClassName
		}
		for _, alternative := range r.FirstAvailable {
			if r.Name == name && alternative.Name == chosen {
				return alternative.DeviceClassName
			}
		}
	}
	return ""
}
