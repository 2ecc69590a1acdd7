package admission

import (
	"slices"

	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// tieSubgroups makes the extras of each subgroup one batch, however many shapes they have.
func tieSubgroups(r *policy.Request, roster *gang.Roster) {
	var tied []policy.Extras
	places := map[string]int{}
	for _, extras := range r.Extras {
		subgroup := roster.Set(extras.Set).Subgroup
		place, known := places[subgroup]
		if subgroup == "" || !known {
			places[subgroup] = len(tied)
			tied = append(tied, extras)
			continue
		}
		tied[place].With.Add(extras.Set, extras.Shape, slices.Concat(extras.Groups...))
	}
	r.Extras = tied
}

// sharesSubgroup reports whether a set's members cannot go without those of another set.
func sharesSubgroup(roster *gang.Roster, set *gang.Set) bool {
	if set.Subgroup == "" {
		return false
	}
	return slices.ContainsFunc(roster.Sets, func(other *gang.Set) bool {
		return other != set && other.Subgroup == set.Subgroup && other.Wanted.Len() > 0
	})
}

// incompleteSubgroups are those in which some member lacks a pod or room.
func (p *gangPass) incompleteSubgroups() map[string]bool {
	incomplete := map[string]bool{}
	for _, set := range p.Sets {
		if set.Subgroup == "" {
			continue
		}
		for member := range set.Wanted.All() {
			if !set.Needed.Has(member) && !hasPodAndRoom(set, member) {
				incomplete[set.Subgroup] = true
			}
		}
	}
	return incomplete
}
