package policy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

type keySet map[plan.Key]bool

// evictions is the part of a decision that is about claims.
type evictions struct {
	// evictsAny is set if some queue allows anything.
	evictsAny bool
	// claims hold room. One that ends does so until it is no longer stored.
	claims []*claim
	// claimed keeps their room from all placements.
	claimed []*fit.Reservation
	// settled is the use once all that is leaving has gone, and the claimants have come.
	settled usage
	// unsettled is set while a write is about to change what is leaving or borrowed. A search could then pick too many
	// victims.
	unsettled bool
	// These three are worked out when first needed. overdue has one pod that is late to leave, by node.
	pool            *pool
	entitledWaiting workloads
	overdue         map[string]*corev1.Pod

	searchBudget, searchedQueues, mixedTries int
	// hindered counts the causes that say why a gang evicts nothing.
	hindered int
	// grown has the seats that this decision has given in queues which allow reclaim.
	grown workloads
	// overtaken are the gangs that could reclaim those seats, and goFirst those of a first try at this decision.
	overtaken, goFirst keySet
}

// claim is a Claim within one decision.
type claim struct {
	*Claim
	holder *entry
	// untouched are the candidates of the victims that have yet to be evicted.
	untouched []*candidate
	// hasEvicted is set if any victim has been evicted, or has gone by itself.
	hasEvicted bool
	// stands is set if the claim is still permitted, and still pays off.
	stands bool
}

// count adds to a usage what the claim changes, beyond the pods that are leaving already.
func (c *claim) count(use usage, times int) {
	c.countSeats(use, times)
	c.countVictims(use, times)
}

func (c *claim) countSeats(use usage, times int) {
	for _, seat := range c.Seats {
		use.add(c.holder.queue, seat.Shape.Needs, times)
	}
}

func (c *claim) countVictims(use usage, times int) {
	for _, victim := range c.untouched {
		use.add(victim.gang.queue, victim.work, -times)
	}
}

// unwritableVictim returns nil if all that are untouched can be evicted.
func (c *claim) unwritableVictim() *entry {
	for _, victim := range c.untouched {
		if victim.gang.Storage == Refused || victim.gang.Unwritable {
			return victim.gang
		}
	}
	return nil
}

func (c *claim) removeVictims(cluster *fit.Cluster) {
	for _, victim := range c.untouched {
		for _, part := range append(slices.Clip(victim.groups), victim) {
			for _, o := range part.occupants {
				cluster.Remove(o)
			}
		}
	}
}

// addSeats returns the occupants by seat, as demands of one pod each.
func (c *claim) addSeats(cluster *fit.Cluster) (demands []fit.Demand, placement fit.Placement) {
	for _, seat := range c.Seats {
		if o := cluster.Add(seat.Shape, seat.Node); o != nil {
			demands = append(demands, fit.Demand{Shape: seat.Shape, Count: 1})
			placement = append(placement, []*fit.Occupant{o})
		}
	}
	return demands, placement
}

// moveBeyondClaims takes the cluster to when all claimants but one, which may be nil, have started.
func (d *decision) moveBeyondClaims(except *claim) (demands []fit.Demand, placement fit.Placement) {
	d.removeLeaving()
	for _, c := range d.claims {
		if c == except {
			continue
		}
		c.removeVictims(d.cluster)
		more, occupants := c.addSeats(d.cluster)
		demands = append(demands, more...)
		placement = append(placement, occupants...)
	}
	return demands, placement
}

func (d *decision) roomOfClaims(except *claim) []*fit.Reservation {
	if len(d.claims) == 0 {
		return nil
	}
	defer d.cluster.Rollback(d.cluster.Checkpoint())
	demands, placement := d.moveBeyondClaims(except)
	if len(demands) == 0 {
		return nil
	}
	return []*fit.Reservation{d.cluster.Reserve(demands, placement)}
}
