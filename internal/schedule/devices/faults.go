package devices

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Fault is something in the classes or slices of a cluster that keeps devices from pods.
type Fault struct {
	// Sort is equal for faults that differ only in their objects.
	Sort, Message string
}

// Faults returns those of the classes, and then those of the pools.
func (c *Catalog) Faults() (faults []Fault) {
	add := func(format string, args ...any) {
		faults = append(faults, Fault{Sort: format, Message: fmt.Sprintf(format, args...)})
	}
	for _, one := range c.classes {
		if fault := c.surveyOf(one.selection).fault; fault != nil {
			add("no gang gets devices of the DeviceClass %s, because of %s", one.Name, fault)
		}
		name := corev1.ResourceName(ptr.Deref(one.Spec.ExtendedResourceName, ""))
		if winner := c.backing[name]; winner != nil && winner != one {
			add("the DeviceClass %s does not serve %s, because %s has that name too", one.Name, name, winner.Name)
		}
	}
	seen := map[*pool]bool{}
	for _, s := range slicesBy.Derived(c.view, everywhere) {
		p := c.poolOf(s)
		if p.isIncomplete() && !seen[p] {
			const format = "the driver %s has published %d of the %d ResourceSlices of the pool %s, which is unusable"
			add(format, s.Spec.Driver, len(p.slices), p.ResourceSliceCount, p.Name)
		}
		seen[p] = true
	}
	return faults
}
