package fit

import (
	"slices"

	"muster.dev/muster/internal/schedule/devices"
)

// keepDevices adds those of a pod to come to a reservation.
func (r *Reservation) keepDevices(o *Occupant) {
	if len(o.grants) == 0 {
		return
	}
	if r.devices == nil {
		r.devices = devices.Kept{}
	}
	r.devices.Add(o.grants)
}

// keptDeviceRules keep a pod from the devices of those to come, where counts do not show that it would take them.
func (c *Cluster) keptDeviceRules(r *Reservation, shape *Shape) rules {
	wants := c.wantsOf(shape)
	barsDevices := slices.ContainsFunc(r.barred, func(b bar) bool { return c.wantsOf(b.Shape) != nil })
	if wants == nil || (r.devices == nil && !barsDevices) {
		return nil
	}
	return rules{{says: "reserved", passes: func(n *node) bool {
		if c.countsSuffice(wants, n, r.future[n]) {
			return true
		}
		grants, _ := c.tryDevices(wants, n)
		// A node that is not barred may reach the same devices as one that is.
		takesFrom := func(b bar) bool {
			theirs := c.wantsOf(b.Shape)
			return theirs != nil && !devices.RoamingFor(theirs, c.equipment.stocks[n.position]).Allows(grants)
		}
		return r.devices.Allows(grants) && !slices.ContainsFunc(r.barred, takesFrom)
	}}}
}

// countsSuffice takes the node's copy with the pods to come, which may be nil.
func (c *Cluster) countsSuffice(wants *devices.Wants, n, future *node) bool {
	all := []*devices.Wants{wants}
	if future != nil {
		for o := range future.present() {
			if theirs := c.wantsOf(o.Shape); theirs != nil {
				all = append(all, theirs)
			}
		}
	}
	c.settle()
	return c.equipment.ledger.CountsSuffice(c.equipment.stocks[n.position], devices.Counts(c.amountsOf(n.free)), all)
}

// withholdDevices gives an occupant all that the pods of a demand could take on its node.
func (c *Cluster) withholdDevices(o *Occupant, d Demand) {
	if wants := c.wantsOf(d.Shape); wants != nil {
		c.settle()
		c.grant(o, c.equipment.ledger.Withhold(wants, c.equipment.stocks[o.node.position], d.Count))
	}
}
