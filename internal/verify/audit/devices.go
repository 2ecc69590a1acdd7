package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

// devices is what the history has shown of dynamic resource allocation.
type devices struct {
	classes   map[string]*resourceapi.DeviceClass
	slices    map[string]*resourceapi.ResourceSlice
	templates map[plan.Key]*resourceapi.ResourceClaimTemplate
	// counted has each resource under which the devices of some class have counted.
	counted map[corev1.ResourceName]bool
	// lessened is the last write that may have taken a device from a node or from a class.
	lessened *Write
	// templateWent has the last write that removed a template of each name.
	templateWent map[plan.Key]*Write

	// named has the latest claim of each name, and owned those of each pod. Both keep the claims that are gone.
	named map[plan.Key]*deviceClaim
	owned map[types.UID][]*deviceClaim
	// holdings are all allocations, in order.
	holdings []*holding

	verdicts map[judged]bool
}

// deviceClaim is the life of a ResourceClaim.
type deviceClaim struct {
	*resourceapi.ResourceClaim
	// deletion is the first write that showed it deleted, and holding its present allocation. Both may be nil.
	deletion *Write
	holding  *holding
}

// holding is a time for which a claim has some devices.
type holding struct {
	claim   *deviceClaim
	devices []deviceID
	// until is nil while it lasts.
	from, until *Write
}

type deviceID struct{ driver, pool, name string }

func newDevices() *devices {
	return &devices{
		classes:      map[string]*resourceapi.DeviceClass{},
		slices:       map[string]*resourceapi.ResourceSlice{},
		templates:    map[plan.Key]*resourceapi.ResourceClaimTemplate{},
		counted:      map[corev1.ResourceName]bool{},
		templateWent: map[plan.Key]*Write{},
		named:        map[plan.Key]*deviceClaim{},
		owned:        map[types.UID][]*deviceClaim{},
		verdicts:     map[judged]bool{},
	}
}

func (d *devices) observe(w *Write) {
	switch obj := w.Object.(type) {
	case *resourceapi.DeviceClass:
		d.observeClass(w, obj)
	case *resourceapi.ResourceSlice:
		if d.slices[obj.Name] != nil {
			d.lessened = w
		}
		keepLatest(d.slices, obj.Name, obj, w)
	case *resourceapi.DeviceTaintRule:
		d.lessened = w
	case *resourceapi.ResourceClaimTemplate:
		if w.Change == Removed {
			d.templateWent[plan.KeyOf(obj)] = w
		}
		keepLatest(d.templates, plan.KeyOf(obj), obj, w)
	case *resourceapi.ResourceClaim:
		d.observeClaim(w, obj)
	}
}

func keepLatest[K comparable, V any](objects map[K]V, key K, obj V, w *Write) {
	objects[key] = obj
	if w.Change == Removed {
		delete(objects, key)
	}
}

func (d *devices) observeClass(w *Write, class *resourceapi.DeviceClass) {
	extended := extendedNameOf(class)
	if d.classes[class.Name] != nil || d.classServing(extended) != nil {
		d.lessened = w
	}
	keepLatest(d.classes, class.Name, class, w)
	d.counted[corev1.ResourceName("deviceclass/"+class.Name)] = true
	if extended != "" {
		d.counted[extended] = true
	}
}

func extendedNameOf(class *resourceapi.DeviceClass) corev1.ResourceName {
	if class.Spec.ExtendedResourceName == nil {
		return ""
	}
	return corev1.ResourceName(*class.Spec.ExtendedResourceName)
}

// classServing returns the newest class for a container's request, or nil.
func (d *devices) classServing(name corev1.ResourceName) (newest *resourceapi.DeviceClass) {
	for _, class := range d.classes {
		implicit := corev1.ResourceName(resourceapi.ResourceDeviceClassPrefix + class.Name)
		serves := name != "" && (name == implicit || name == extendedNameOf(class))
		if serves && (newest == nil || isNewerClass(class, newest)) {
			newest = class
		}
	}
	return newest
}

func isNewerClass(a, b *resourceapi.DeviceClass) bool {
	order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	return order > 0 || (order == 0 && a.Name < b.Name)
}

func (d *devices) observeClaim(w *Write, obj *resourceapi.ResourceClaim) {
	claim := d.named[plan.KeyOf(obj)]
	if claim == nil || claim.UID != obj.UID {
		claim = &deviceClaim{}
		d.named[plan.KeyOf(obj)] = claim
		if owner := controllerUID(obj); owner != "" {
			d.owned[owner] = append(d.owned[owner], claim)
		}
	}
	claim.ResourceClaim = obj
	if claim.deletion == nil && (w.Change == Removed || obj.DeletionTimestamp != nil) {
		claim.deletion = w
	}
	switch allocated := obj.Status.Allocation != nil && w.Change != Removed; {
	case allocated && claim.holding == nil:
		claim.holding = &holding{claim: claim, devices: wholeDevicesOf(obj.Status.Allocation), from: w}
		d.holdings = append(d.holdings, claim.holding)
	case !allocated && claim.holding != nil:
		claim.holding.until = w
		claim.holding = nil
	}
}

// wholeDevicesOf leaves out those that other claims may have too.
func wholeDevicesOf(allocation *resourceapi.AllocationResult) (ids []deviceID) {
	for _, r := range allocation.Devices.Results {
		if r.ShareID == nil && (r.AdminAccess == nil || !*r.AdminAccess) {
			ids = append(ids, deviceID{driver: r.Driver, pool: r.Pool, name: r.Device})
		}
	}
	return ids
}

// claimFor returns the latest claim for an entry of a pod, which may be gone, or nil.
func (d *devices) claimFor(pod *corev1.Pod, entry corev1.PodResourceClaim) *deviceClaim {
	if entry.ResourceClaimName != nil {
		return d.named[plan.Key{Namespace: pod.Namespace, Name: *entry.ResourceClaimName}]
	}
	return d.ownedWith(pod, resourceapi.PodResourceClaimAnnotation, entry.Name)
}

func (d *devices) ownedWith(pod *corev1.Pod, annotation, value string) *deviceClaim {
	for _, claim := range slices.Backward(d.owned[pod.UID]) {
		if claim.Annotations[annotation] == value {
			return claim
		}
	}
	return nil
}
