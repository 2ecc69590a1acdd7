package devices

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// Wants are the claims of one pod. They never change, so clusters can share them.
type Wants struct {
	claims []want
	// Obstacle says what keeps the pod from every node, however many devices are free. It is "" if nothing does.
	Obstacle string
	// Unmade is the template of a claim that the pod has yet to be given, or "".
	Unmade string
}

// want is one claim of a pod, whether or not it exists yet.
type want struct {
	// stored is nil for a claim that is yet to be made.
	stored   *Claim
	spec     *resourceapi.ResourceClaimSpec
	requests []request
	// shared is set for a claim that the pod names, so that others may name it too.
	shared bool
	// resource is set for a claim that stands for the containers' requests of it.
	resource corev1.ResourceName
}

// WantsOf takes what a pod's containers request. A pod without a UID stands for any number of like pods.
// It returns nil for a pod that wants no device.
func (c *Catalog) WantsOf(pod *corev1.Pod, requested map[corev1.ResourceName]int64) *Wants {
	var owned []*Claim
	if pod.UID != "" {
		owned = claimsBy.Derived(c.view, ownedBy(pod.UID))
	}
	w := &Wants{}
	for _, entry := range pod.Spec.ResourceClaims {
		switch {
		case entry.ResourceClaimName != nil:
			c.addShared(w, plan.Key{Namespace: pod.Namespace, Name: *entry.ResourceClaimName})
		case entry.ResourceClaimTemplateName != nil:
			template := plan.Key{Namespace: pod.Namespace, Name: *entry.ResourceClaimTemplateName}
			c.addOwn(w, template, madeFor(entry, owned))
		}
	}
	if i := slices.IndexFunc(owned, servesRequests); i >= 0 {
		w.claims = append(w.claims, want{stored: owned[i]})
	} else {
		c.addRequested(w, requested)
	}
	if len(w.claims) == 0 && w.Obstacle == "" {
		return nil
	}
	return w
}

// Holding returns the wants of whoever has an allocated claim, and nothing else.
func Holding(claim *Claim) *Wants { return &Wants{claims: []want{{stored: claim}}} }

// servesRequests reports whether the scheduler has made and allocated a claim for a pod's extended resources.
func servesRequests(c *Claim) bool {
	return c.allocation != nil && c.Annotations[resourceapi.ExtendedResourceClaimAnnotation] == "true"
}

// madeFor returns nil if no claim has been made. Of two, the one that is allocated is the pod's.
func madeFor(entry corev1.PodResourceClaim, owned []*Claim) (made *Claim) {
	for _, c := range owned {
		isFor := c.Annotations[resourceapi.PodResourceClaimAnnotation] == entry.Name
		if isFor && (made == nil || c.allocation != nil) {
			made = c
		}
	}
	return made
}

func (c *Catalog) addShared(w *Wants, key plan.Key) {
	found := claimsBy.Derived(c.view, key.String())
	if len(found) == 0 {
		w.noteObstacle("needs the ResourceClaim " + key.Name + ", which does not exist")
		return
	}
	if !slices.ContainsFunc(w.claims, func(other want) bool { return other.key() == key }) {
		c.add(w, want{stored: found[0], spec: &found[0].Spec, shared: true})
	}
}

func (c *Catalog) addOwn(w *Wants, key plan.Key, made *Claim) {
	if made != nil {
		c.add(w, want{stored: made, spec: &made.Spec})
		return
	}
	template := plan.ResourceClaimTemplates.Get(c.view, key)
	if template == nil {
		w.noteObstacle("needs the ResourceClaimTemplate " + key.Name + ", which does not exist")
		return
	}
	w.Unmade = cmp.Or(w.Unmade, key.Name)
	c.add(w, want{spec: &template.Spec.Spec})
}

func (c *Catalog) addRequested(w *Wants, requested map[corev1.ResourceName]int64) {
	for _, name := range slices.Sorted(maps.Keys(requested)) {
		if className, counted := strings.CutPrefix(string(name), ClassPrefix); counted {
			proper := resourceapi.ResourceDeviceClassPrefix + className
			w.noteObstacle("requests " + string(name) + ", which only queues know; a container asks for " + proper)
		}
		className := c.ClassFor(name)
		if className == "" {
			continue
		}
		exactly := &resourceapi.ExactDeviceRequest{
			DeviceClassName: className,
			AllocationMode:  resourceapi.DeviceAllocationModeExactCount,
			Count:           requested[name],
		}
		requests := []resourceapi.DeviceRequest{{Name: "requested", Exactly: exactly}}
		spec := &resourceapi.ResourceClaimSpec{Devices: resourceapi.DeviceClaim{Requests: requests}}
		c.add(w, want{spec: spec, resource: name})
	}
}

func (c *Catalog) add(w *Wants, one want) {
	one.requests = c.requestsOf(&one.spec.Devices)
	w.claims = append(w.claims, one)
	if one.stored != nil && one.stored.DeletionTimestamp != nil {
		w.noteObstacle("needs the ResourceClaim " + one.stored.Name + ", which is being deleted")
	}
	// A device plugin may serve an extended resource, whatever is wrong with its class.
	if one.isAllocated() || (one.resource != "" && !IsImplicit(one.resource)) {
		return
	}
	for _, r := range one.requests {
		w.noteObstacle(c.obstacleTo(r))
	}
}

func (w *Wants) noteObstacle(obstacle string) {
	w.Obstacle = cmp.Or(w.Obstacle, tracking.Clip(obstacle))
}

// key is zero for a claim that is yet to be made.
func (w want) key() plan.Key {
	if w.stored == nil {
		return plan.Key{}
	}
	return plan.KeyOf(w.stored)
}

func (w want) isAllocated() bool { return w.stored != nil && w.stored.allocation != nil }

// Allocated returns those of the claims that have devices.
func (w *Wants) Allocated() (claims []*Claim) {
	for _, one := range w.claims {
		if one.isAllocated() {
			claims = append(claims, one.stored)
		}
	}
	return claims
}

// SharesClaim reports whether the pod names a claim, whose devices then bind it to the other pods that do.
func (w *Wants) SharesClaim() bool {
	return slices.ContainsFunc(w.claims, func(one want) bool { return one.shared })
}
