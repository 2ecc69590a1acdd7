package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/fit"
)

// These end the cause of a gang that does not ask, although it lacks nodes.
const (
	noAskForGuarantees  = "; it asks for no nodes, since the guarantees of other queues would take them"
	noAskForReservation = "; it asks for no nodes, since an autoscaler would count on idle room that it may not use"
	noAskForQuota       = "; it asks for no nodes, since a quota has no room for placeholders beside its pods"
	// NoAskForOldCRD is for a gang whose request the API server has dropped.
	NoAskForOldCRD = "; the cluster's CRD of gangs is too old to ask for nodes, " +
		"so run 'muster install' and submit it again"
)

// whyInVain returns "" unless a batch could not start on the nodes that an autoscaler would add for it.
// An autoscaler knows nothing of queues, so it buys only what all the free room lacks.
func (d *decision) whyInVain(e *entry, b Batch) string {
	switch {
	case e.CannotAsk:
		return NoAskForOldCRD
	case d.guaranteesWouldTake(e, b):
		return noAskForGuarantees
	case !e.asks && d.idleRoomIsBarred(e, b):
		return noAskForReservation
	default:
		return ""
	}
}

// guaranteedRivals are the queues with a guarantee that are beside a leaf, or beside a queue above it.
func (q *queue) guaranteedRivals() (rivals []*queue) {
	for level := q; level.parent != nil; level = level.parent {
		for _, sibling := range level.parent.members {
			if sibling != level && len(sibling.Guarantee) > 0 {
				rivals = append(rivals, sibling)
			}
		}
	}
	return rivals
}

// guaranteesWouldTake counts those too that are kept only once the cluster has grown.
func (d *decision) guaranteesWouldTake(e *entry, b Batch) bool {
	rivals := e.queue.guaranteedRivals()
	if len(rivals) == 0 {
		return false
	}
	var now usage
	present := d.cluster.RoomFor(b.Demands, fit.Limits{})
	for name, needed := range fit.Total(b.Demands) {
		grown := d.root.share.Ceiling[name] + needed - present[name]
		idle := int64(0)
		for _, rival := range rivals {
			if guarantee := rival.Guarantee[name]; guarantee <= grown {
				idle += max(0, guarantee-now.of(rival, name))
			}
		}
		if idle > 0 && now.of(d.root, name)+needed+idle > grown {
			return true
		}
	}
	return false
}

// idleRoomIsBarred leaves out the reservations of gangs that ask, whose placeholders fill that room.
func (d *decision) idleRoomIsBarred(e *entry, b Batch) bool {
	barred := fit.Limits{Exclude: e.limits.Exclude}
	for _, r := range d.reservationsAgainst(e) {
		if r.holder.asked == nil {
			barred.Reservations = append(barred.Reservations, r.nodesAgainst(e)...)
		}
	}
	if len(barred.Exclude) == 0 && len(barred.Reservations) == 0 {
		return false
	}
	return !d.cluster.RoomFor(b.Demands, barred).Covers(d.cluster.RoomFor(b.Demands, fit.Limits{}))
}

// quotaNeverAllowsAsk is true if the placeholders would not fit even once all other gangs have ended.
func (d *decision) quotaNeverAllowsAsk(e *entry) bool {
	// Only the gang of a PodGroup has no templates, and its pods exist.
	podsExist := e.Templates == nil
	return slices.ContainsFunc(d.chargesOfPlaceholders(e, e.Required), func(c charge) bool {
		used := d.lastingUse(c.quota)
		if podsExist {
			used = quotas.Add(used, c.usage)
		}
		return c.over(used).isSet()
	})
}

// isBoundToRack is true for a placed gang that must stay in less than a zone. No autoscaler can be asked for that.
func (e *entry) isBoundToRack(b Batch) bool {
	if !e.placed() || !b.keepsToDomain() {
		return false
	}
	narrow := func(rule v1alpha1.TopologyRule) bool {
		return rule.Required && rule.Label != corev1.LabelTopologyZone && rule.Label != corev1.LabelTopologyRegion
	}
	return slices.ContainsFunc(b.Demands, func(demand fit.Demand) bool {
		return slices.ContainsFunc(e.Topology.Rules[demand.Name], narrow)
	})
}
