package admission

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// starter is a gated pod that has a seat.
type starter struct {
	set    *gang.Set
	member int
	pod    *corev1.Pod
}

// pins releases the stage if it is complete, and returns the pins of the released pods.
// It pins none if any of them turns out not to fit.
func (k *keeping) pins() (pins []plan.Effect) {
	if k.lacksSeats() {
		return nil
	}
	complete := !slices.ContainsFunc(
		k.Sets,
		func(s *gang.Set) bool { return !s.Deferred && !s.Released && countCreated(s) < s.Needed.Len() },
	)
	released := func(s *gang.Set) bool { return s.Released || (complete && !s.Deferred) }
	var starters []starter
	for _, set := range k.Sets {
		if released(set) {
			starters = append(starters, startersOf(set)...)
		}
	}
	if !k.allFit(starters) {
		return nil
	}
	for _, set := range k.Sets {
		set.Released = released(set)
	}
	for _, s := range starters {
		pins = append(pins, gang.Pin(s.pod, s.set.Seats[s.member], k.now))
	}
	return pins
}

func hasItsPod(set *gang.Set, member int) bool {
	return len(set.Pods[member]) == 1 && set.Pods[member][0].DeletionTimestamp == nil
}

func countCreated(set *gang.Set) (created int) {
	for member := range set.Needed.All() {
		if hasItsPod(set, member) {
			created++
		}
	}
	return created
}

func startersOf(set *gang.Set) (starters []starter) {
	size := max(1, int(set.GroupSize))
	waitingGroups := map[int]bool{}
	for member := range set.Wanted.All() {
		if size > 1 && !set.Needed.Has(member) &&
			(!hasItsPod(set, member) || (set.Seats[member] == "" && tracking.Gated(set.Pods[member][0]))) {
			waitingGroups[member/size] = true
		}
	}
	for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
		if hasItsPod(set, member) && tracking.Gated(set.Pods[member][0]) &&
			(set.Needed.Has(member) || !waitingGroups[member/size]) {
			starters = append(starters, starter{set: set, member: member, pod: set.Pods[member][0]})
		}
	}
	return starters
}

// allFit checks the real pods, which admission plugins may have changed, against their nodes
// as these are now. It gives up the seats that will not do, for admission to replace.
func (k *keeping) allFit(starters []starter) bool {
	var names []string
	needs := make([]fit.Amounts, len(starters))
	for i, s := range starters {
		needs[i] = fit.NeedsOf(s.pod)
		if !s.set.SeatSize().Covers(needs[i]) {
			s.set.Requests = fit.Max(s.set.SeatSize(), needs[i]).List()
			k.vacateAll(s.set)
			return false
		}
		names = append(names, s.set.Seats[s.member])
	}
	nodes := k.nodes(names)
	space := fit.New(k.view, nodes, nil)
	for _, node := range nodes {
		for _, pod := range podsByNode.Find(k.view, node.Name) {
			space.Add(fit.Occupant{Pod: pod, Node: node.Name, Needs: fit.NeedsOf(pod)})
		}
	}
	fits := true
	for i, s := range starters {
		if !space.Admit(fit.Occupant{Pod: s.pod, Node: s.set.Seats[s.member], Needs: needs[i]}) {
			k.vacate(s.set, s.member)
			fits = false
		}
	}
	return fits
}
