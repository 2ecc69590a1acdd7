package devices

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

// pool is the newest generation of the slices that a driver publishes under one name.
type pool struct {
	resourceapi.ResourcePool
	slices []*slice
	// tainted has the slices with the taints of all rules. It is nil until the allocator needs it.
	tainted []*resourceapi.ResourceSlice
}

func (c *Catalog) poolOf(s *slice) *pool {
	if known := c.pools[s.pool]; known != nil {
		return known
	}
	p := &pool{ResourcePool: s.Spec.Pool}
	for _, member := range slicesBy.Derived(c.view, s.pool) {
		if member.Spec.Pool.Generation > p.Generation {
			p = &pool{ResourcePool: member.Spec.Pool}
		}
		if p.has(member) {
			p.slices = append(p.slices, member)
		}
	}
	c.pools[s.pool] = p
	return p
}

func (p *pool) has(s *slice) bool { return s.Spec.Pool.Generation == p.Generation }

func (p *pool) isIncomplete() bool { return int64(len(p.slices)) != p.ResourceSliceCount }

func (c *Catalog) taintedSlices(p *pool) []*resourceapi.ResourceSlice {
	if p.tainted == nil {
		rules := plan.DeviceTaintRules.All(c.view)
		for _, s := range p.slices {
			p.tainted = append(p.tainted, withTaints(s.ResourceSlice, rules))
		}
	}
	return p.tainted
}

// withTaints copies the slice only if a rule applies to it.
func withTaints(s *resourceapi.ResourceSlice, rules []*resourceapi.DeviceTaintRule) *resourceapi.ResourceSlice {
	tainted := s
	for _, rule := range rules {
		for i := range s.Spec.Devices {
			if !applies(rule.Spec.DeviceSelector, s, s.Spec.Devices[i].Name) {
				continue
			}
			if tainted == s {
				tainted = new(*s)
				tainted.Spec.Devices = slices.Clone(s.Spec.Devices)
			}
			d := &tainted.Spec.Devices[i]
			d.Taints = append(slices.Clip(d.Taints), rule.Spec.Taint)
		}
	}
	return tainted
}

func applies(selector *resourceapi.DeviceTaintSelector, s *resourceapi.ResourceSlice, device string) bool {
	allows := func(wanted *string, name string) bool { return ptr.Deref(wanted, name) == name }
	return selector != nil && allows(selector.Driver, s.Spec.Driver) && allows(selector.Pool, s.Spec.Pool.Name) &&
		allows(selector.Device, device)
}
