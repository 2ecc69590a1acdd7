package policy

import (
	"slices"
	"sort"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// lackingOnlyNodes returns the members that more nodes would let start, for a gang that has had its turn.
func (d *decision) lackingOnlyNodes(e *entry) Batch {
	if e.Storage != Stored || e.Obstacle.isSet() || Cause(e.queue.Obstacle).isSet() {
		return Batch{}
	}
	b := e.Required
	switch {
	case e.placed() && (len(b.Demands) == 0 || len(e.result.Seats) > 0):
		b = d.extrasWithinLimits(e)
	case !e.placed() && e.queue.head != nil && e.queue.head != e:
		return Batch{}
	case !d.limitsAllow(e, b):
		return Batch{}
	}
	if len(b.Demands) == 0 || e.isBoundToRack(b) || !d.nodesCouldHelp(e, b) {
		return Batch{}
	}
	return b
}

// extrasWithinLimits returns as many of the members above the minimum as the limits have room for.
func (d *decision) extrasWithinLimits(e *entry) (b Batch) {
	if !e.Runs && !e.asks {
		return Batch{}
	}
	for _, extras := range e.wanted.passedOver {
		with := func(groups int) Batch {
			more := Batch{Demands: slices.Concat(b.Demands, extras.With.Demands)}
			more.Add(extras.Set, extras.Shape, slices.Concat(extras.Groups[:groups]...))
			return more
		}
		groups := sort.Search(len(extras.Groups), func(n int) bool { return !d.limitsAllow(e, with(n+1)) })
		if groups > 0 {
			b = with(groups)
		}
	}
	return b.standingOn(e.footing)
}

// limitsAllow judges a batch by the limits that no new node lifts. A gang that asks has had its turn at them.
func (d *decision) limitsAllow(e *entry, b Batch) bool {
	if e.queue.exceedsCapability(b.Demands, nil) || e.queue.exceedsCapability(b.Demands, d.settled) {
		return false
	}
	charges := d.chargesOfPlaceholders(e, b)
	if _, cause := firstOver(charges); cause.isSet() {
		return false
	}
	if e.asks {
		return true
	}
	awaitedByOther := func(c charge) bool { return c.quota.holder != nil && c.quota.holder != e }
	return !slices.ContainsFunc(charges, awaitedByOther) && !d.delayedAtCapability(e, b)
}

func (d *decision) delayedAtCapability(e *entry, b Batch) bool {
	return slices.ContainsFunc(d.reservations, func(r *reservation) bool {
		return r.constrains(e, d.Now) && e.queue.exceedsCapability(b.Demands, r.use)
	})
}

// exceedsCapability is exceeded for a cluster that can be of any size.
func (q *queue) exceedsCapability(demands []fit.Demand, use usage) bool {
	for level := q; level != nil; level = level.parent {
		for name, capability := range level.Capability {
			needed := need(demands, name)
			taken := use.of(level, name) + level.asked[name] + level.idleGuarantees(name, use, q, needed)
			if needed > 0 && taken+needed > capability {
				return true
			}
		}
	}
	return false
}

// nodesCouldHelp is false if the nodes have room that the gang may not use, since an autoscaler would count on that.
func (d *decision) nodesCouldHelp(e *entry, b Batch) bool {
	for _, demand := range b.Demands {
		if fit.ClaimObstacle(d.Catalog, demand.Pod) != "" {
			return false
		}
	}
	if e.asks {
		return true
	}
	if d.cluster.TopologyObstacle(b.Demands) != "" {
		// Nodes that have yet to come may have the level. Those of a pool that lacks it will not.
		return len(d.cluster.ZonesFor(b.Demands)) == 0
	}
	switch reason := e.result.Cause.Reason; {
	case reason == tracking.NoRoom:
		return true
	case reason == tracking.Queued && len(d.askers) > 0:
		return true
	case reason == tracking.Quota && !e.placed():
		return false
	default:
		return !d.cluster.CouldFit(b.Demands, fit.Limits{})
	}
}

// couldEverStart is couldEverFit for a cluster that may grow. Otherwise a stream of small gangs would keep a large one
// from the limit that it needs before it may ask. One whose nodes have just failed to come holds up no one.
func (d *decision) couldEverStart(e *entry, exclude []string) bool {
	return d.isSureToAsk(e) || d.couldEverFit(e.Required, exclude)
}

// isSureToAsk is true for a gang that asks, or will once other gangs have ended.
func (d *decision) isSureToAsk(e *entry) bool {
	overdue := e.Ask.backsOff(d.Now) || (e.Ask.stands() && !e.asks)
	if d.memory != nil || !e.mayAsk() || overdue || e.CannotAsk {
		return false
	}
	return e.asks || (len(e.queue.guaranteedRivals()) == 0 && !d.quotaNeverAllowsAsk(e))
}
