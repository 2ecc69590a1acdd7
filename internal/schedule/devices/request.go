package devices

import (
	"fmt"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/tracking"
)

// request is one request of a claim. The first of its options that can be met is.
type request []option

// option is so many devices of one class.
type option struct {
	className string
	// class is nil if it does not exist.
	class *class
	// selectors are the option's own, and selection has those of the class too.
	selectors []resourceapi.DeviceSelector
	selection selection
	// count is 0 for all that a node has.
	count int64
	// admin is set for access that takes a device from nobody.
	admin bool
}

func (c *Catalog) requestsOf(spec *resourceapi.DeviceClaim) []request {
	requests := make([]request, len(spec.Requests))
	for i, r := range spec.Requests {
		if exact := r.Exactly; exact != nil {
			only := c.newOption(exact.DeviceClassName, exact.Selectors, exact.AllocationMode, exact.Count)
			only.admin = ptr.Deref(exact.AdminAccess, false)
			requests[i] = request{only}
		}
		for _, sub := range r.FirstAvailable {
			next := c.newOption(sub.DeviceClassName, sub.Selectors, sub.AllocationMode, sub.Count)
			requests[i] = append(requests[i], next)
		}
	}
	return requests
}

func (c *Catalog) newOption(
	className string,
	selectors []resourceapi.DeviceSelector,
	mode resourceapi.DeviceAllocationMode,
	count int64,
) option {
	o := option{className: className, class: c.classes.named(className), selectors: selectors}
	if mode != resourceapi.DeviceAllocationModeAll {
		// No claim gets more, and the bound keeps sums from overflowing.
		o.count = min(count, resourceapi.AllocationResultsMaxSize+1)
	}
	if o.class == nil {
		return o
	}
	o.selection = o.class.selection
	if len(selectors) > 0 {
		o.selection = selectionOf(o.class.Spec.Selectors, selectors)
	}
	return o
}

// obstacleTo says what keeps a request from every node, whatever is free, or returns "".
func (c *Catalog) obstacleTo(r request) string {
	for _, o := range r {
		if o.class == nil {
			return "needs the DeviceClass " + o.className + ", which does not exist"
		}
		if fault := c.surveyOf(o.selection).fault; fault != nil {
			return fmt.Sprintf("needs devices of the class %s by %s", o.className, fault)
		}
	}
	if len(r) == 1 && r[0].count > resourceapi.AllocationResultsMaxSize {
		const format = "needs more than %d devices of the class %s in one claim, which Kubernetes does not allow"
		return fmt.Sprintf(format, resourceapi.AllocationResultsMaxSize, r[0].className)
	}
	return ""
}

// isExact reports whether a request takes a number of devices of a class that is known beforehand.
func (r request) isExact() bool { return len(r) == 1 && r[0].count > 0 && !r[0].admin }

// mostTakenBy returns, for each class, the most that a request could take of it.
func (c *Catalog) mostTakenBy(r request) Counts {
	if r.isExact() {
		return Counts{c.ResourceOf(r[0].className): r[0].count}
	}
	most := Counts{}
	for _, o := range r {
		if o.admin || o.class == nil {
			continue
		}
		taken := min(c.surveyOf(o.selection).most, resourceapi.AllocationResultsMaxSize)
		if taken > 0 && o.count > 0 {
			taken = o.count
		}
		if taken > most[o.class.resource] {
			most[o.class.resource] = taken
		}
	}
	return most
}

// couldBeMetBy judges by the number of the devices that are usable.
func (r request) couldBeMetBy(stock *Stock, usable func(option, *device) bool) bool {
	met := false
	for _, o := range r {
		if _, fault := stock.selected(o.selection); fault != nil {
			// The scheduler gives up at a selector that fails, and so would never bind the pod here.
			return false
		}
		met = met || o.usableIn(stock, usable) >= max(1, o.count)
	}
	return met
}

func (o option) usableIn(stock *Stock, usable func(option, *device) bool) (found int64) {
	selected, _ := stock.selected(o.selection)
	for _, d := range selected {
		if usable(o, d) {
			found++
		}
	}
	return found
}

// describe takes an adjective for the devices, which ends in a space, or "".
func (r request) describe(adjective string) string {
	var texts []string
	for _, o := range r {
		text := fmt.Sprintf("%d %sdevices of the class %s", o.count, adjective, o.className)
		if o.count <= 1 {
			text = fmt.Sprintf("a %sdevice of the class %s", adjective, o.className)
		}
		var selectors []string
		for _, expression := range selectionOf(o.selectors).expressions {
			selectors = append(selectors, quoted(expression))
		}
		if len(selectors) > 0 {
			text += " with " + strings.Join(selectors, " and ")
		}
		texts = append(texts, text)
	}
	return tracking.Clip(strings.Join(texts, " or "))
}
