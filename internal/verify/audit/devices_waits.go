package audit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	helpers "k8s.io/component-helpers/resource"
)

// The functions of this file tell whether devices explain why a pod is not ungated, or not bound.

// claimsOf has nil for a claim that has never existed.
func (d *devices) claimsOf(pod *corev1.Pod) (claims []*deviceClaim) {
	for _, entry := range pod.Spec.ResourceClaims {
		claims = append(claims, d.claimFor(pod, entry))
	}
	return claims
}

func (g *gangs) wantsDevices(pod *corev1.Pod) bool {
	return len(pod.Spec.ResourceClaims)+len(g.requestsByResource(pod, pinnedNode(pod))) > 0
}

// unusable reports whether the scheduler would refuse every pod that has the claim, which may be nil.
func (d *devices) unusable(claim *deviceClaim) bool {
	lacksClass := func(r resourceapi.DeviceRequest) bool {
		return r.Exactly != nil && d.classes[r.Exactly.DeviceClassName] == nil
	}
	return claim == nil || claim.deletion != nil || slices.ContainsFunc(claim.Spec.Devices.Requests, lacksClass)
}

// awaitsClaims reports whether a gated pod lacks a claim, or may want the devices of a pod that has ended.
func (g *gangs) awaitsClaims(pod *corev1.Pod) bool {
	lingers := func(h *holding) bool {
		owner := controllerUID(h.claim)
		return h.until == nil && g.pods[owner] != nil && g.live[owner] == nil
	}
	return slices.ContainsFunc(g.devices.claimsOf(pod), g.devices.unusable) ||
		(g.wantsDevices(pod) && slices.ContainsFunc(g.devices.holdings, lingers))
}

// preparesFor reports whether the scheduler has given a pod devices that a driver must make ready first.
func (d *devices) preparesFor(pod *corev1.Pod) bool {
	hasConditions := func(r resourceapi.DeviceRequestAllocationResult) bool { return len(r.BindingConditions) > 0 }
	return slices.ContainsFunc(slices.Concat(d.claimsOf(pod), d.owned[pod.UID]), func(claim *deviceClaim) bool {
		return claim != nil && claim.holding != nil &&
			slices.ContainsFunc(claim.Status.Allocation.Devices.Results, hasConditions)
	})
}

// rivalOf returns an allocation that came after a pod's placement, and that has a device in reach of its node or
// confines the pod. It returns nil if there is none.
func (g *gangs) rivalOf(pod *gangPod) *holding {
	if !g.wantsDevices(pod.Pod) {
		return nil
	}
	for _, h := range slices.Backward(g.devices.holdings) {
		overlaps := g.unseenBy(pod.placement, h.from) && (h.until == nil || g.unseenBy(pod.pin, h.until))
		if !overlaps || controllerUID(h.claim) == pod.UID || g.wasPlacedBeside(pod, h.claim) {
			continue
		}
		if slices.Contains(g.devices.claimsOf(pod.Pod), h.claim) || g.reachesAny(pinnedNode(pod.Pod), h.devices) {
			return h
		}
	}
	return nil
}

// wasPlacedBeside reports whether a claim is that of a pod which Muster had to leave room for, whichever of the two the
// scheduler took first: one on the same node that is of the same gang, or that selects the same devices.
func (g *gangs) wasPlacedBeside(pod *gangPod, claim *deviceClaim) bool {
	other := g.live[controllerUID(claim)]
	if other == nil || other.deleted() || pinnedNode(other.Pod) != pinnedNode(pod.Pod) {
		return false
	}
	ours, _ := seatOf(pod.Pod)
	theirs, _ := seatOf(other.Pod)
	return theirs == ours || (theirs.Name != "" && maps.Equal(g.selectionsOf(pod.Pod), g.selectionsOf(other.Pod)))
}

// selectionsOf returns what a pod asks of its devices, apart from their number.
func (g *gangs) selectionsOf(pod *corev1.Pod) map[string]bool {
	selections := map[string]bool{}
	requests := g.requestsByResource(pod, pinnedNode(pod))
	for _, claim := range those(g.devices.claimsOf(pod), func(claim *deviceClaim) bool { return claim != nil }) {
		requests = append(requests, claim.Spec.Devices.Requests...)
		if len(claim.Spec.Devices.Constraints) > 0 {
			selections[claim.Spec.String()] = true
		}
	}
	for _, r := range requests {
		bare := r.DeepCopy()
		bare.Name = ""
		if bare.Exactly != nil && bare.Exactly.Count > 0 {
			bare.Exactly.Count = 1
			bare.Exactly.AllocationMode = ""
		}
		selections[bare.String()] = true
	}
	return selections
}

func (g *gangs) reachesAny(node string, ids []deviceID) bool {
	for _, s := range g.devices.slices {
		for i, device := range s.Spec.Devices {
			id := deviceID{driver: s.Spec.Driver, pool: s.Spec.Pool.Name, name: device.Name}
			if slices.Contains(ids, id) && g.reaches(node, s, &s.Spec.Devices[i]) {
				return true
			}
		}
	}
	return false
}

// devicesDiffered reports whether a device, a class or one of its claims has gone since a pod was placed.
func (g *gangs) devicesDiffered(pod *gangPod) bool {
	went := func(claim *deviceClaim) bool { return claim != nil && g.unseenBy(pod.placement, claim.deletion) }
	mayWant := len(pod.Spec.ResourceClaims) > 0
	for name := range requestsOf(pod.Pod) {
		mayWant = mayWant || g.devices.counted[name]
	}
	lessened := (mayWant || g.wantsDevices(pod.Pod)) && g.unseenBy(pod.placement, g.devices.lessened)
	return lessened || slices.ContainsFunc(g.devices.claimsOf(pod.Pod), went)
}

// asksForClass reports whether a pod wants devices that its requests do not show as a resource of nodes.
func asksForClass(spec *corev1.PodSpec) bool {
	requested := helpers.PodRequests(&corev1.Pod{Spec: *spec}, helpers.PodResourcesOptions{})
	return len(spec.ResourceClaims) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(requested)), namesDeviceClass)
}
