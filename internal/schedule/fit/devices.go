package fit

import (
	"slices"
	"strings"

	"muster.dev/muster/internal/schedule/devices"
)

// equipment is the part of a Cluster that is about dynamic resource allocation.
//
// A node's vector counts the devices that it can reach, by class. That only rules nodes out, since a device can be
// in two classes or in reach of two nodes. The ledger decides.
type equipment struct {
	catalog *devices.Catalog
	ledger  *devices.Ledger
	// stocks is by position.
	stocks []*devices.Stock
	// excess is by how much the sum of the nodes' vectors is above the number of devices.
	excess Amounts
	wants  map[*Shape]*devices.Wants
	// unsettled are the occupants that have been added since the ledger was last used.
	unsettled []*Occupant
}

// equip returns the nodes with their devices among what they offer.
func (c *Cluster) equip(nodes []*Node) []*Node {
	if !devices.InUse(c.catalog) {
		return nodes
	}
	catalog := devices.NewCatalog(c.catalog)
	e := &equipment{catalog: catalog, ledger: devices.NewLedger(catalog), wants: map[*Shape]*devices.Wants{}}
	for _, n := range nodes {
		e.stocks = append(e.stocks, catalog.StockOf(n.Node))
	}
	offers, excess := catalog.Offers(e.stocks)
	e.excess = Amounts(excess)
	c.equipment = e
	equipped := slices.Clone(nodes)
	for i, offer := range offers {
		if len(offer) > 0 {
			equipped[i] = new(*nodes[i])
			equipped[i].allocatable = slices.Concat(nodes[i].allocatable, Amounts(offer).flat())
		}
	}
	return equipped
}

// withoutExcess makes a sum over all nodes count each device once.
func (c *Cluster) withoutExcess(sum Amounts) Amounts {
	if c.equipment != nil {
		for name, excess := range c.equipment.excess {
			sum[name] = max(0, sum[name]-excess)
		}
	}
	return sum
}

// HasDeviceClaims reports whether the pod names a ResourceClaim or a template of one.
func (s *Shape) HasDeviceClaims() bool { return len(s.Pod.Spec.ResourceClaims) > 0 }

// MayWantDevices is false for a pod that has no claims and needs no extended resource.
func (s *Shape) MayWantDevices() bool {
	isDevice := func(a amount) bool { return IsDevice(a.name) }
	return !s.floats && (s.HasDeviceClaims() || slices.ContainsFunc(s.amounts, isDevice))
}

// requested is what the pod's containers ask for. The size of a seat has the devices of its claims too.
func (s *Shape) requested() Amounts {
	if s.asRequested {
		return s.Needs
	}
	return NeedsOf(s.Pod)
}

// wantsOf returns nil for a pod that wants no device.
func (c *Cluster) wantsOf(shape *Shape) *devices.Wants {
	e := c.equipment
	if e == nil {
		return nil
	}
	if shape.wants != nil || !shape.MayWantDevices() {
		return shape.wants
	}
	wants, known := e.wants[shape]
	if !known {
		wants = e.catalog.WantsOf(shape.Pod, shape.requested())
		e.wants[shape] = wants
	}
	return wants
}

// DeviceObstacle says which claim, template, class or selector keeps some pods from every node, or returns "".
func (c *Cluster) DeviceObstacle(demands []Demand) string {
	for _, d := range demands {
		wants := c.wantsOf(d.Shape)
		if c.equipment == nil && d.HasDeviceClaims() {
			if obstacle := devices.Unlisted(c.catalog); obstacle != "" {
				return obstacle
			}
			wants = devices.NewCatalog(c.catalog).WantsOf(d.Pod, nil)
		}
		if wants != nil && wants.Obstacle != "" {
			return wants.Obstacle
		}
		if obstacle := c.UnlistedFor(d.Shape); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

// UnlistedFor is the obstacle to a pod whose extended resource no node lists, while devices cannot be seen.
func (c *Cluster) UnlistedFor(shape *Shape) string {
	if c.equipment != nil || c.catalog == nil {
		return ""
	}
	for _, a := range shape.amounts {
		if _, offered := c.dimensions[a.name]; offered || !IsDevice(a.name) {
			continue
		}
		if obstacle := devices.UnlistedFor(c.catalog, a.name); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

// expectDevices leaves an occupant's devices open until it is known which ones the claims of all others have.
func (c *Cluster) expectDevices(o *Occupant) *Occupant {
	if c.wantsOf(o.Shape) != nil {
		c.equipment.unsettled = append(c.equipment.unsettled, o)
	}
	return o
}

// maxReorders bounds the search for an order in which all that were promised devices get them.
const maxReorders = 8

// settle gives each new occupant the devices of its claims. It is promised others only for a claim that has none.
func (c *Cluster) settle() {
	e := c.equipment
	if e == nil || len(e.unsettled) == 0 {
		return
	}
	for _, o := range e.unsettled {
		c.grant(o, e.ledger.Allocated(c.wantsOf(o.Shape))...)
	}
	promised, met, unmet := c.promise(slices.DeleteFunc(e.unsettled, (*Occupant).Floats))
	for tries := 0; tries < maxReorders && len(met) > 0 && len(unmet) > 0; tries++ {
		// An earlier decision may have served these first, before the pods that can do with other devices.
		for _, grants := range promised {
			e.ledger.Release(grants)
		}
		promised, met, unmet = c.promise(append(unmet, met...))
	}
	for o, grants := range promised {
		o.grants = append(o.grants, grants...)
	}
	e.unsettled = nil
}

// promise holds devices for some occupants in turn. met are those that have all that they ask for.
func (c *Cluster) promise(occupants []*Occupant) (promised map[*Occupant][]*devices.Grant, met, unmet []*Occupant) {
	e := c.equipment
	promised = map[*Occupant][]*devices.Grant{}
	for _, o := range occupants {
		grants, isMet := e.ledger.Promise(c.wantsOf(o.Shape), e.stocks[o.node.position])
		e.ledger.Hold(grants)
		promised[o] = grants
		if isMet {
			met = append(met, o)
		} else {
			unmet = append(unmet, o)
		}
	}
	return promised, met, unmet
}

func (c *Cluster) grant(o *Occupant, grants ...*devices.Grant) {
	o.grants = append(o.grants, grants...)
	c.equipment.ledger.Hold(grants)
}

func (c *Cluster) toggleGrants(o *Occupant) {
	if o.present {
		c.equipment.ledger.Hold(o.grants)
	} else {
		c.equipment.ledger.Release(o.grants)
	}
}

func (c *Cluster) tryDevices(wants *devices.Wants, n *node) (grants []*devices.Grant, objection string) {
	c.settle()
	return c.equipment.ledger.Try(wants, c.equipment.stocks[n.position])
}

// addWithDevices is for a pod that has just passed the deviceRules on the node.
func (c *Cluster) addWithDevices(shape *Shape, n *node) *Occupant {
	wants := c.wantsOf(shape)
	if wants == nil {
		return c.add(shape, n)
	}
	grants, _ := c.tryDevices(wants, n)
	o := c.add(shape, n)
	c.grant(o, grants...)
	return o
}

func (c *Cluster) deviceRules(shape *Shape) rules {
	wants := c.wantsOf(shape)
	if wants == nil {
		return nil
	}
	return rules{{says: "without free devices for it", passes: func(n *node) bool {
		_, objection := c.tryDevices(wants, n)
		return objection == ""
	}}}
}

// deviceObjection is "" for a node whose numbers already show that it has no room for the pod.
func (c *Cluster) deviceObjection(shape *Shape, n *node) string {
	wants := c.wantsOf(shape)
	if wants == nil {
		return ""
	}
	if needs, offered := c.vectorOf(shape.amounts); !offered || !n.free.covers(needs) {
		return ""
	}
	_, objection := c.tryDevices(wants, n)
	return objection
}

// equipmentRules are those that no placement changes. The key is equal for rules that the same nodes pass.
func (c *Cluster) equipmentRules(shape *Shape) (all rules, key string) {
	if !shape.HasDeviceClaims() || c.wantsOf(shape) == nil {
		return nil, ""
	}
	var keys []string
	for _, r := range c.wantsOf(shape).Requirements() {
		passes := func(n *node) bool { return r.IsMetBy(c.equipment.stocks[n.position]) }
		all = append(all, rule{says: "without " + r.String(), passes: passes})
		keys = append(keys, r.Key())
	}
	return all, strings.Join(keys, "")
}

// choosiness puts a pod before those that could do with any device, and that might take the only ones that suit it.
func (c *Cluster) choosiness(shape *Shape) devices.Choosiness {
	if c.equipment == nil {
		return devices.Choosiness{}
	}
	return c.equipment.catalog.ChoosinessOf(c.wantsOf(shape))
}

// precedesStage reports whether the scheduler gives some pods their devices before those of a later stage exist.
func (t *trial) precedesStage(s *search) bool {
	wantsLater := func(other *search) bool { return other.Deferred && t.wantsOf(other.Shape) != nil }
	return !s.Deferred && t.wantsOf(s.Shape) != nil && slices.ContainsFunc(t.searches, wantsLater)
}

func (c *Cluster) sharesDevices(shape *Shape) bool {
	wants := c.wantsOf(shape)
	return wants != nil && wants.SharesClaim()
}

func (c *Cluster) commitDevices() {
	if e := c.equipment; e != nil {
		c.settle()
		e.ledger.Forget()
		clear(e.wants)
	}
}
