package devices

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

// slice is a ResourceSlice, prepared. Decisions share it.
type slice struct {
	*resourceapi.ResourceSlice
	pool    string
	devices []device
	// reach is that of all its devices, unless each has its own.
	reach     reach
	perDevice bool
	// plain is set if its devices stay on one node, serve one claim each, and draw on no common counters.
	plain    bool
	verdicts verdicts
}

type device struct {
	*resourceapi.Device
	id    structured.DeviceID
	reach reach
}

// reach is the nodes that can use a device. The zero reach has none.
type reach struct {
	node     string
	all      bool
	selector *nodeaffinity.LazyErrorNodeSelector
}

func homeOfSlice(s *resourceapi.ResourceSlice) string {
	return cmp.Or(ptr.Deref(s.Spec.NodeName, ""), roaming)
}

func newSlice(obj *resourceapi.ResourceSlice) *slice {
	spec := &obj.Spec
	s := &slice{
		ResourceSlice: obj,
		pool:          inPool(spec.Driver, spec.Pool.Name),
		devices:       make([]device, len(spec.Devices)),
		reach:         reachOf(spec.NodeName, spec.AllNodes, spec.NodeSelector),
		perDevice:     ptr.Deref(spec.PerDeviceNodeSelection, false),
	}
	s.plain = s.reach.node != ""
	for i := range spec.Devices {
		d := &spec.Devices[i]
		id := structured.MakeDeviceID(spec.Driver, spec.Pool.Name, d.Name)
		s.devices[i] = device{Device: d, id: id, reach: s.reach}
		if s.perDevice {
			s.devices[i].reach = reachOf(d.NodeName, d.AllNodes, d.NodeSelector)
		}
		s.plain = s.plain && !s.devices[i].isShareable() && len(d.ConsumesCounters) == 0
	}
	return s
}

func (s *slice) reaches(node *corev1.Node) bool {
	if !s.perDevice {
		return s.reach.includes(node)
	}
	for i := range s.devices {
		if s.devices[i].reach.includes(node) {
			return true
		}
	}
	return false
}

func (d *device) isShareable() bool { return ptr.Deref(d.AllowMultipleAllocations, false) }

func (d *device) roams() bool { return d.reach.node == "" }

func reachOf(node *string, all *bool, selector *corev1.NodeSelector) reach {
	r := reach{node: ptr.Deref(node, ""), all: ptr.Deref(all, false)}
	if selector != nil {
		r.selector = nodeaffinity.NewLazyErrorNodeSelector(selector)
	}
	return r
}

func (r reach) includes(node *corev1.Node) bool {
	if r.selector == nil {
		return r.all || r.node == node.Name
	}
	// The API server has validated the selector.
	matches, _ := r.selector.Match(node)
	return matches
}
