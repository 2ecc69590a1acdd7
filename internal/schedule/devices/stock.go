package devices

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/structured"
)

// Counts are numbers of devices, by the resource under which they count.
type Counts map[corev1.ResourceName]int64

// claimsPerShareable is taken for the most claims that can share a device.
const claimsPerShareable = 1 << 10

// Stock is the devices that one node can reach.
type Stock struct {
	node   *corev1.Node
	slices []*slice
	pools  []*pool
	// plain is set if all its slices are.
	plain bool
}

// StockOf looks up the devices of a node.
func (c *Catalog) StockOf(node *corev1.Node) *Stock {
	stock := &Stock{node: node, plain: true}
	for _, s := range append(slicesBy.Derived(c.view, node.Name), c.roaming...) {
		if !s.reaches(node) {
			continue
		}
		p := c.poolOf(s)
		if !p.has(s) {
			continue
		}
		stock.slices = append(stock.slices, s)
		stock.plain = stock.plain && s.plain
		if !slices.Contains(stock.pools, p) {
			stock.pools = append(stock.pools, p)
		}
	}
	return stock
}

// MixesReach reports whether a driver offers the node both devices of its own and some that other nodes reach too.
func (s *Stock) MixesReach() bool {
	roams := map[string]bool{}
	for _, one := range s.slices {
		for i := range one.devices {
			earlier, seen := roams[one.Spec.Driver]
			if seen && earlier != one.devices[i].roams() {
				return true
			}
			roams[one.Spec.Driver] = one.devices[i].roams()
		}
	}
	return false
}

// selected returns a list that must not be changed, and the fault of a selector on any of the devices.
func (s *Stock) selected(by selection) (selected []*device, fault error) {
	for _, one := range s.slices {
		v := one.judge(by)
		fault = cmp.Or(fault, v.fault)
		found := v.selected
		if one.perDevice {
			found = slices.DeleteFunc(slices.Clone(found), func(d *device) bool { return !d.reach.includes(s.node) })
		}
		if selected == nil {
			selected = slices.Clip(found)
		} else {
			selected = append(selected, found...)
		}
	}
	return selected, fault
}

// hasPlugin reports whether the node itself offers a resource. The scheduler then allocates no device for it.
func (s *Stock) hasPlugin(name corev1.ResourceName) bool {
	offered := s.node.Status.Allocatable[name]
	return offered.Sign() > 0
}

// Offers returns, for each stock, the most requests for one device that it could serve. excess is by how much their
// sum is above the number of devices, of which some serve several claims or nodes.
func (c *Catalog) Offers(stocks []*Stock) (offers []Counts, excess Counts) {
	offers = make([]Counts, len(stocks))
	excess = Counts{}
	for _, one := range c.classes {
		seen := map[structured.DeviceID]bool{}
		for i, stock := range stocks {
			selected, _ := stock.selected(one.selection)
			if len(selected) == 0 || stock.hasPlugin(one.resource) {
				continue
			}
			if offers[i] == nil {
				offers[i] = Counts{}
			}
			offered := requestsServedBy(selected)
			offers[i][one.resource] = offered
			excess[one.resource] += offered - countUnseen(selected, seen)
		}
	}
	return offers, excess
}

func requestsServedBy(devices []*device) (requests int64) {
	for _, d := range devices {
		if d.isShareable() {
			requests += claimsPerShareable
		} else {
			requests++
		}
	}
	return requests
}

func countUnseen(devices []*device, seen map[structured.DeviceID]bool) (unseen int64) {
	for _, d := range devices {
		if !seen[d.id] {
			unseen++
		}
		if d.roams() {
			seen[d.id] = true
		}
	}
	return unseen
}

func (c *Catalog) slicesFor(stock *Stock) (all []*resourceapi.ResourceSlice) {
	for _, p := range stock.pools {
		all = append(all, c.taintedSlices(p)...)
	}
	return all
}

// isUniform reports whether one device of a class is as good as another, for a request that has no selector.
func (c *Catalog) isUniform(stock *Stock) bool {
	hasTaint := func(s *resourceapi.ResourceSlice) bool {
		return slices.ContainsFunc(s.Spec.Devices, func(d resourceapi.Device) bool { return len(d.Taints) > 0 })
	}
	return stock.plain && !slices.ContainsFunc(c.slicesFor(stock), hasTaint)
}
