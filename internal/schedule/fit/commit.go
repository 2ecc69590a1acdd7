package fit

import (
	"slices"
)

// Commit makes the cluster as good as a new one with the present occupants, for the next decision. It ends all
// checkpoints and reservations. What the cluster has learnt of its nodes alone stays.
func (c *Cluster) Commit() {
	c.commitDevices()
	isGone := func(o *Occupant) bool { return !o.present }
	antiAffineLeft := false
	for _, s := range c.journal {
		if o := s.occupant; o != nil && isGone(o) {
			o.node.occupants = slices.DeleteFunc(o.node.occupants, isGone)
			antiAffineLeft = antiAffineLeft || o.hasAntiAffinity()
		}
	}
	if antiAffineLeft {
		for l, filed := range c.antiAffinity {
			c.antiAffinity[l] = slices.DeleteFunc(filed, isGone)
		}
	}
	c.journal = c.journal[:0]
	c.index.restart()
	c.shortfalls.forget()
	c.stepsLeft = stepsPerCluster
	c.storage = nil
}
