package sim

import (
	"fmt"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/test/script"
)

// rackOf has the usual rack of each node.
var rackOf = map[string]string{"n1": "r1", "n2": "r2", "n3": "r1", "n4": "r2"}

var hyperNodeLines = []string{"hypernode h1 1 r1", "hypernode h2 1 r2", "hypernode spine 2 h1 h2"}

// rackMoves change which nodes are close.
var rackMoves = []move{
	{name: "move a node to a rack", weight: 1, line: func(e *explorer) string {
		const format = "patch Node/%s {metadata: {labels: {%s: %s}}}"
		return fmt.Sprintf(format, pick(e, e.nodes...), script.RackLabel, pick(e, "r1", "r2", "null"))
	}},
	{name: "delete or create a HyperNode", weight: 1, line: func(e *explorer) string {
		return pick(e, pick(e, hyperNodeLines...), "delete HyperNode/"+pick(e, "h1", "spine", "twin"))
	}},
	{name: "break a HyperNode", weight: 1, line: always("hypernode twin 1 r1")},
}

// networkLines gives half the seeds with racks their HyperNodes.
func (e *explorer) networkLines() []string {
	if e.racks && e.chance(0.5) {
		return hyperNodeLines
	}
	return nil
}

// near draws a word for script.Near.
func (e *explorer) near() string {
	if !e.racks {
		return ""
	}
	return pick(e, "", "", "required", "required", "required", "preferred", "2")
}

// maybeNetworkTopology adds Volcano's field to a spec.
func (d *draft) maybeNetworkTopology(chance float64) {
	if d.racks {
		const tier = "highestTierAllowed: 1"
		limit := pick(d.explorer, tier, tier, tier, "highestTierAllowed: 2", "highestTierName: level-1", "mode: soft")
		d.maybe(chance, "networkTopology: {%s}", limit)
	}
}

// noteDomains counts the gangs that have a domain, and what becomes of them.
func (w *World) noteDomains(g *v1alpha1.Gang) {
	if claim := g.Status.Claim; claim != nil && len(g.Spec.PodSets) > 0 && len(g.Spec.PodSets[0].Topology) > 0 {
		w.Reached["claim in a domain"]++
	}
	if len(g.Status.Domains) > 0 {
		w.Reached["in a domain "+string(g.Status.State)+" "+g.Status.Reason]++
	}
}
