package policy

import (
	"slices"

	"muster.dev/muster/internal/schedule/fit"
)

// countNomineesAgainst leaves in the cluster those nominated pods that the scheduler would count against any
// pod of a batch. Nothing changes between gangs of one priority, so what the cluster has learnt stays valid.
func (d *decision) countNomineesAgainst(b Batch) {
	for i, nominee := range d.Nominated {
		yields := func(demand fit.Demand) bool { return demand.Priority() <= nominee.Shape.Priority() }
		counts := slices.ContainsFunc(b.Demands, yields)
		if !counts {
			d.cluster.Remove(d.nominees[i])
			d.nominees[i] = nil
		} else if d.nominees[i] == nil {
			d.nominees[i] = d.cluster.Add(nominee.Shape, nominee.Node)
		}
	}
}
