package audit

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/utils/ptr"
)

var selectorPrograms = sync.OnceValue(func() *cel.Cache {
	const size = 64
	return cel.NewCache(size, cel.Features{EnableConsumableCapacity: true})
})

// judged is a selector on one version of a device.
type judged struct {
	device     *resourceapi.Device
	expression string
}

// candidatesFor errs on the side of too many: it heeds no taint, constraint or generation. It does not judge a promise
// that a device for several claims could meet.
func (g *gangs) candidatesFor(p *devicePromise) (ids []deviceID, judged bool) {
	class := g.devices.classes[p.request.DeviceClassName]
	if class == nil {
		return nil, true
	}
	selectors := slices.Concat(class.Spec.Selectors, p.request.Selectors)
	for _, s := range g.devices.slices {
		for i := range s.Spec.Devices {
			device := &s.Spec.Devices[i]
			misses := func(node string) bool { return !g.reaches(node, s, device) }
			if slices.ContainsFunc(p.nodes, misses) || !g.devices.passes(s, device, selectors) {
				continue
			}
			if ptr.Deref(device.AllowMultipleAllocations, false) {
				return nil, false
			}
			ids = append(ids, deviceID{driver: s.Spec.Driver, pool: s.Spec.Pool.Name, name: device.Name})
		}
	}
	return ids, true
}

// reaches goes by any labels that the node has had.
func (g *gangs) reaches(node string, s *resourceapi.ResourceSlice, device *resourceapi.Device) bool {
	if name := cmp.Or(device.NodeName, s.Spec.NodeName); name != nil {
		return *name == node
	}
	selector := cmp.Or(device.NodeSelector, s.Spec.NodeSelector)
	if selector == nil {
		return true
	}
	for _, labels := range g.nodeLabels.ever(node) {
		labelled := &corev1.Node{}
		labelled.Name = node
		labelled.Labels = labels
		if matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(labelled); matches {
			return true
		}
	}
	return false
}

func (d *devices) passes(
	s *resourceapi.ResourceSlice,
	device *resourceapi.Device,
	selectors []resourceapi.DeviceSelector,
) bool {
	for _, selector := range selectors {
		key := judged{device: device, expression: ptr.Deref(selector.CEL, resourceapi.CELDeviceSelector{}).Expression}
		if _, known := d.verdicts[key]; !known {
			d.verdicts[key] = selects(key.expression, s.Spec.Driver, device)
		}
		if !d.verdicts[key] {
			return false
		}
	}
	return true
}

// selects is false for an expression that fails.
func selects(expression, driver string, device *resourceapi.Device) bool {
	program := selectorPrograms().GetOrCompile(expression)
	if program.Error != nil {
		return false
	}
	matches, _, _ := program.DeviceMatches(context.Background(), cel.Device{
		Driver:                   driver,
		AllowMultipleAllocations: device.AllowMultipleAllocations,
		Attributes:               device.Attributes,
		Capacity:                 device.Capacity,
	})
	return matches
}
