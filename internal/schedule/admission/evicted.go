package admission

import (
	"iter"
	"maps"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

// beingEvicted returns the members of a set that are evicted and still have their seats.
func beingEvicted(status v1alpha1.GangStatus, set string) (members intset.Set) {
	for _, eviction := range status.Evictions {
		if !eviction.Done {
			members = members.Union(gang.Members(eviction.Members[set]))
		}
	}
	return members
}

// carryOutEvictions recalls the pods of evicted members, and then gives their seats up.
func (p *gangPass) carryOutEvictions() {
	p.Status.Evictions = slices.Clone(p.Status.Evictions)
	for i, eviction := range p.Status.Evictions {
		if eviction.Done {
			continue
		}
		recalls := p.recallsFor(eviction)
		p.recalls = append(p.recalls, recalls...)
		if len(recalls) > 0 {
			continue
		}
		for set, member := range p.membersOf(eviction) {
			p.vacate(set, member)
		}
		p.Status.Evictions[i].Done = true
	}
}

// vacateEvicted gives up all seats, so that a pod which will not stop keeps only its own room.
func (p *gangPass) vacateEvicted() {
	hadSeats := p.vacateGang()
	if hadSeats {
		p.result.Then(p.fences...)
		p.result.Then(plan.Gangs.WriteStatus(p.Edited()))
	}
}

// recallsFor leaves a gated pod be, which has started no work and can wait for another seat.
func (p *gangPass) recallsFor(eviction v1alpha1.Eviction) (recalls []plan.Effect) {
	for set, member := range p.membersOf(eviction) {
		for _, pod := range set.Pods[member] {
			if gang.NodeOf(pod) != "" && pod.DeletionTimestamp == nil && !gang.Recalled(pod) {
				recalls = append(recalls, gang.RecallFor(pod, eviction))
			}
		}
	}
	return recalls
}

func (p *gangPass) membersOf(eviction v1alpha1.Eviction) iter.Seq2[*gang.Set, int] {
	return func(yield func(*gang.Set, int) bool) {
		for _, name := range slices.Sorted(maps.Keys(eviction.Members)) {
			set := p.Set(name)
			for member := range gang.Members(eviction.Members[name]).All() {
				if set != nil && !yield(set, member) {
					return
				}
			}
		}
	}
}

// fenceVictims makes sure that nothing is evicted for a claim after its Gang has gone.
func (p *gangPass) fenceVictims() {
	if p.Status.Claim == nil {
		return
	}
	for _, v := range p.Status.Claim.Victims {
		g := plan.Gangs.Get(p.View, keyOf(v))
		givenUp := slices.ContainsFunc(p.FailedEffects, func(failed plan.FailedEffect) bool {
			return failed.Target.Key == keyOf(v) && beyondTouch(&failed, p.Now)
		})
		if g != nil && g.UID == v.UID && mayBeAtNamedVersion(g, v) && !givenUp {
			p.fences = append(p.fences, gang.Touch(g, p.Leader))
		}
	}
}
