package policy

import (
	"slices"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/topology"
)

// findFooting ties what a gang wants to where it already is. It leaves the input as it is.
func (e *entry) findFooting() {
	if e.Topology == nil {
		return
	}
	e.footing = e.storedFooting()
	request := *e.Request
	request.Required = request.Required.standingOn(e.footing)
	e.Gang = new(*e.Gang)
	e.Request = &request
	e.footing.Wanted = e.unseated().standingOn(e.footing).Demands
}

// storedFooting counts the pods that are leaving too, since they still run.
func (e *entry) storedFooting() *fit.Footing {
	footing := &fit.Footing{Rules: e.Topology.Rules, Stored: e.Topology.Domains}
	for _, anchor := range e.Topology.Anchors {
		footing.Anchor(topology.Unit{Scope: anchor.Scope, Slice: int(anchor.Slice)}, anchor.Node)
	}
	addToFooting(footing, e.Pods)
	return footing
}

// addToFooting does nothing for nil.
func addToFooting(footing *fit.Footing, seats []Seat) {
	if footing == nil {
		return
	}
	for _, seat := range seats {
		footing.Add(seat.Set, seat.Member, seat.Node)
	}
}

// standingOn takes a footing that may be nil.
func (b Batch) standingOn(footing *fit.Footing) Batch {
	if footing == nil {
		return b
	}
	b.Demands = slices.Clone(b.Demands)
	for i := range b.Demands {
		b.Demands[i].Footing = footing
	}
	return b
}

func (b Batch) keepsToDomain() bool { return slices.ContainsFunc(b.Demands, fit.Demand.KeepsToDomain) }

// unreadableRules is the cause of a gang for which nobody knows how close its next pods are to be.
func (e *entry) unreadableRules() Cause {
	if e.Obstacle.Reason == tracking.InvalidSpec {
		return e.Obstacle
	}
	return Cause{}
}

// keepToClaimedDomains keeps a claimant where its victims were, or they would have stopped for nothing. It lets go of
// one that waits for a pod which does not stop.
func (d *decision) keepToClaimedDomains(c *claim) {
	isStuck := func(seat Seat) bool { return d.overdueOn(seat.Node) != nil }
	if c.holder.footing != nil && c.stands && c.hasEvicted && !slices.ContainsFunc(c.Seats, isStuck) {
		addToFooting(c.holder.footing, c.Seats)
	}
}

// barFor keeps the nodes of which any may be the next to come free for a gang.
func (d *decision) barFor(e *entry) *fit.Reservation {
	if !e.Required.keepsToDomain() {
		return d.cluster.Bar(e.Required.Demands)
	}
	return d.cluster.BarDomains(e.Required.Demands, e.limits.Exclude, d.clusterWithoutGangs())
}

// barAround keeps the room beside the seats of a reservation.
func (d *decision) barAround(r *reservation) *fit.Reservation {
	required := r.holder.Required
	if !required.keepsToDomain() {
		return d.cluster.Bar(required.Demands)
	}
	var nodes []string
	for _, seat := range r.Seats {
		nodes = append(nodes, seat.Node)
	}
	return d.cluster.BarAround(required.Demands, nodes)
}

func (d *decision) noteDomains() {
	for _, e := range d.short {
		if e.footing != nil && len(e.result.Seats) > 0 {
			footing := e.storedFooting()
			addToFooting(footing, e.result.Seats)
			e.result.Domains = d.cluster.DomainsOf(footing)
		}
	}
}
