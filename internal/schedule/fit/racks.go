package fit

import (
	"slices"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/topology"
)

// racks returns the level whose domains other work should leave whole, or nil.
func (c *Cluster) racks() *topology.Level {
	var label string
	if i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.rackLabel != "" }); i >= 0 {
		label = c.nodes[i].rackLabel
	}
	listsHyperNodes := c.catalog != nil && c.catalog.Listed(plan.HyperNodes.Resource)
	if label == "" && (!listsHyperNodes || len(c.catalog.All(plan.HyperNodes.Resource)) == 0) {
		return nil
	}
	return c.topology().Racks(label)
}

// orderRacks numbers them from the fullest to the emptiest. Nodes that are in no rack go first.
func (x *index) orderRacks(racks *topology.Level) {
	free := make([]rank, len(racks.Domains))
	for _, n := range x.nodes {
		if rack := racks.Of[n.position]; rack != topology.None {
			own := x.rankOf(n)
			free[rack].devices += own.devices
			free[rack].cpu += own.cpu
			free[rack].memory += own.memory
		}
	}
	order := make([]int, len(free))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return free[a].compare(free[b]) })
	places := make([]int, len(order))
	for place, rack := range order {
		places[rack] = place + 1
	}
	for _, n := range x.nodes {
		if rack := racks.Of[n.position]; rack != topology.None {
			n.rackPlace = places[rack]
		}
	}
}
