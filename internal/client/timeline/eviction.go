package timeline

import (
	"fmt"
	"maps"
	"slices"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/gang"
)

// markEvictions marks those that a Gang has not had before, on its job and on each claimant.
func (t *timeline) markEvictions(victim *job, g *v1alpha1.Gang, before []v1alpha1.Eviction, at seconds) {
	for _, e := range g.Status.Evictions {
		// A Gang keeps only its latest evictions, so their number tells nothing.
		if slices.ContainsFunc(before, func(known v1alpha1.Eviction) bool { return sameEviction(known, e) }) {
			continue
		}
		lost := fmt.Sprintf("gang of %d", g.Spec.Size)
		if len(e.Members) > 0 {
			lost = fmt.Sprintf("part above the minimum (%d of %d pods)", countMembers(e), g.Spec.Size)
		}
		victim.mark(at, eviction, "The %s %s", lost, gang.DescribeEviction(e))
		if claimant := t.claimants[e.ClaimID]; claimant != nil {
			claimant.mark(
				at,
				claim,
				"%s: evicts the %s of %s, in the queue %s",
				e.Cause,
				lost,
				victim.Name,
				g.Spec.Queue,
			)
		}
	}
}

func sameEviction(a, b v1alpha1.Eviction) bool {
	return a.ClaimID == b.ClaimID && maps.Equal(a.Members, b.Members)
}

func countMembers(e v1alpha1.Eviction) (count int) {
	for _, members := range e.Members {
		count += gang.Members(members).Len()
	}
	return count
}
