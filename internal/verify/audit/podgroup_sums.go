package audit

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// sums is what is kept for the gang of a PodGroup, on whichever nodes.
func (l *gangLife) sums() quantities {
	if !l.Status.HoldsSums || l.DeletionTimestamp != nil || l.Status.State == v1alpha1.GangTakenBack {
		return nil
	}
	return l.wantedSums()
}

func (l *gangLife) wantedSums() quantities {
	if l.Spec.Group == nil {
		return nil
	}
	return quantitiesOf(l.Spec.Group.Sums)
}

// use is what a gang counts as in its queue.
func (l *gangLife) use() quantities {
	seats := quantities{}
	for s := range l.seats {
		seats.add(l.seatSize(s))
	}
	return seats.atLeast(l.sums())
}

// floating is the part of all held sums that is on no node yet.
func (g *gangs) floating() quantities {
	left := map[plan.Key]quantities{}
	for key, gang := range g.current {
		if sums := gang.sums(); len(sums) > 0 {
			left[key] = sums
			for s := range gang.seats {
				sums.subtract(gang.seatSize(s))
			}
		}
	}
	if len(left) == 0 {
		return nil
	}
	for _, pod := range g.live {
		if key, s := seatOf(pod.Pod); left[key] != nil && g.current[key].seats[s] != pinnedNode(pod.Pod) {
			left[key].subtract(requestsOf(pod.Pod))
		}
	}
	sum := quantities{}
	for _, amounts := range left {
		sum.add(amounts.beyond(nil))
	}
	return sum
}

// checkTotals checks a write that has added to a gang's use. The nodes together must still have all held sums free.
func (g *gangs) checkTotals(gang *gangLife, added quantities) {
	floating := g.floating().of(added)
	if len(floating) == 0 {
		return
	}
	promised, _ := g.promised(func(string) bool { return true })
	free := quantities{}
	for node := range g.allocatable {
		free.add(g.mostOffered(node, gang.last).beyond(promised[node]))
	}
	if resource := floating.above(free); resource != "" {
		report := g.about(gang.last)
		report(
			WholeGangs,
			"%g %s are held as sums, and the nodes have %g free",
			floating[resource],
			resource,
			free[resource],
		)
	}
}

// checkSums compares what a Gang holds at its placement with what its group asks for. Sums do not grow while they are
// held, so any minResources in the life of the Gang will do. Pods that started before it have used their part.
func (p *podGroups) checkSums(gang *gangLife, group *groupLife) {
	if gang.Status.PlacedAt == nil || gang.before.PlacedAt != nil {
		return
	}
	held := gang.use()
	for _, pod := range p.guests[plan.KeyOf(group)] {
		if p.mayHaveStarted(pod, gang.first) {
			held.add(requestsOf(pod.Pod))
		}
	}
	covered := func(spec *scheduling.PodGroupSpec) bool { return minResourcesOf(spec).above(held) == "" }
	if !slices.ContainsFunc(group.specs.since(p.horizon(gang.first)), covered) {
		report := p.about(group.last, gang.last)
		report(WholeGangs, "gang %s was placed, and holds less than the minResources of its group", gang.Name)
	}
}

// minResourcesOf leaves out the names that only a ResourceQuota knows.
func minResourcesOf(spec *scheduling.PodGroupSpec) quantities {
	sums := quantitiesOf(ptr.Deref(spec.MinResources, nil))
	maps.DeleteFunc(sums, func(name corev1.ResourceName, _ float64) bool {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(string(name), prefix) }
		return slices.ContainsFunc([]string{"requests.", "limits.", "count/"}, hasPrefix) || namesDeviceClass(name)
	})
	return sums
}
