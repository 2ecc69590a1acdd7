// Package devices works out which devices pods would get by dynamic resource allocation. Kubernetes' own allocator
// makes each choice, for one pod on one node, as it does in the scheduler.
package devices

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"

	"muster.dev/muster/internal/core/plan"
)

// ClassPrefix is Volcano's, for the resource that counts the devices of a class without an extended resource name.
const ClassPrefix = "deviceclass/"

// Catalog is the device classes and slices of a view. It keeps what it has looked up, so it serves one decision.
type Catalog struct {
	view    plan.View
	classes classes
	// backing has the class that serves each extended resource name.
	backing map[corev1.ResourceName]*class

	// These are filled as they are needed.
	pools   map[string]*pool
	surveys map[string]survey
	roaming []*slice
}

// class is a DeviceClass within one Catalog.
type class struct {
	*resourceapi.DeviceClass
	resource  corev1.ResourceName
	selection selection
}

// classes are in the order of their names. They serve as the allocator's lister.
type classes []*class

// InUse reports whether a view, which may be nil, shows any device that a pod could get or has.
func InUse(view plan.View) bool {
	if view == nil || Unlisted(view) != "" {
		return false
	}
	return view.Any(claimsBy.Index, everywhere) || len(view.All(plan.DeviceClasses.Resource)) > 0
}

// NewCatalog needs a view in which nothing is Unlisted.
func NewCatalog(view plan.View) *Catalog {
	c := &Catalog{
		view:    view,
		backing: map[corev1.ResourceName]*class{},
		pools:   map[string]*pool{},
		surveys: map[string]survey{},
		roaming: slicesBy.Derived(view, roaming),
	}
	for _, obj := range plan.DeviceClasses.All(view) {
		one := &class{DeviceClass: obj, resource: corev1.ResourceName(ClassPrefix + obj.Name)}
		one.selection = selectionOf(obj.Spec.Selectors)
		c.classes = append(c.classes, one)
		if obj.Spec.ExtendedResourceName == nil {
			continue
		}
		// Of several classes with one name, the scheduler takes the newest.
		name := corev1.ResourceName(*obj.Spec.ExtendedResourceName)
		if rival := c.backing[name]; rival == nil || obj.CreationTimestamp.After(rival.CreationTimestamp.Time) {
			c.backing[name] = one
		}
	}
	for name, winner := range c.backing {
		winner.resource = name
	}
	return c
}

// ClassFor returns the name of the class that serves a container's request for a resource, or "".
func (c *Catalog) ClassFor(name corev1.ResourceName) string {
	if className, implicit := strings.CutPrefix(string(name), resourceapi.ResourceDeviceClassPrefix); implicit {
		return className
	}
	if backing := c.backing[name]; backing != nil {
		return backing.Name
	}
	return ""
}

// IsImplicit reports whether a resource is the one by which a container may request devices of any class.
func IsImplicit(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), resourceapi.ResourceDeviceClassPrefix)
}

// ResourceOf returns the name under which the devices of a class count.
func (c *Catalog) ResourceOf(className string) corev1.ResourceName {
	if found := c.classes.named(className); found != nil {
		return found.resource
	}
	return corev1.ResourceName(ClassPrefix + className)
}

// CountedAs returns the name under which a resource counts. It differs only for another name of a class.
func (c *Catalog) CountedAs(name corev1.ResourceName) corev1.ResourceName {
	for _, prefix := range []string{ClassPrefix, resourceapi.ResourceDeviceClassPrefix} {
		if className, found := strings.CutPrefix(string(name), prefix); found {
			return c.ResourceOf(className)
		}
	}
	return name
}

// Counts reports whether devices of some class count under a resource.
func (c *Catalog) Counts(name corev1.ResourceName) bool {
	return c.backing[name] != nil || strings.HasPrefix(string(name), ClassPrefix)
}

// named returns nil if there is no such class.
func (all classes) named(name string) *class {
	i, found := slices.BinarySearchFunc(all, name, func(c *class, name string) int { return cmp.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return all[i]
}

func (all classes) List() (list []*resourceapi.DeviceClass, _ error) {
	for _, one := range all {
		list = append(list, one.DeviceClass)
	}
	return list, nil
}

func (all classes) Get(name string) (*resourceapi.DeviceClass, error) {
	if found := all.named(name); found != nil {
		return found.DeviceClass, nil
	}
	return nil, fmt.Errorf("the DeviceClass %s does not exist", name)
}
