package audit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
)

// The checks of this file go by the amounts that queues state. They do not work out what weights entitle a queue to.

// total is how much the nodes have for gangs: at least low, and at most high.
type total struct{ low, high quantities }

// totalSeenBy is unknown while the sender of a write may have seen more room or more use than there is now.
func (g *gangs) totalSeenBy(w *Write) (sum total, known bool) {
	sum = total{low: quantities{}, high: quantities{}}
	for _, node := range g.nodes {
		sum.high.add(quantitiesOf(node.Status.Allocatable))
		if !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 {
			sum.low.add(quantitiesOf(node.Status.Allocatable))
		}
	}
	for _, pod := range g.live {
		if key, _ := seatOf(pod.Pod); g.current[key] == nil && g.nodes[pod.Spec.NodeName] != nil {
			sum.low.subtract(requestsOf(pod.Pod))
		}
	}
	return sum, !g.unseenBy(w, g.roomChange)
}

// guarantee is no more than the queue's capability.
func (t queueTree) guarantee(name string, resource corev1.ResourceName) float64 {
	if name == rootQueue || t[name] == nil {
		return 0
	}
	return t.capped(name, resource, quantitiesOf(t[name].Spec.Guarantee.Resource)[resource])
}

func (t queueTree) capped(name string, resource corev1.ResourceName, amount float64) float64 {
	if limit, limited := t.capability(name)[resource]; limited {
		return min(amount, limit)
	}
	return amount
}

// guaranteedBelow sums the guarantees of a queue's children.
func (t queueTree) guaranteedBelow(parent string, resource corev1.ResourceName) (sum float64) {
	for name := range t {
		if path := t.path(name); len(path) > 1 && path[1] == parent {
			sum += t.guarantee(name, resource)
		}
	}
	return sum
}

// encroaches reports whether a queue uses what is guaranteed to others. It does not judge a queue that has a guarantee
// on its own path, nor guarantees that may be too large to keep.
func (t queueTree) encroaches(queue string, resource corev1.ResourceName, used usage, sum total) bool {
	path := t.path(queue)
	if t.detached(queue) ||
		slices.ContainsFunc(path, func(name string) bool { return t.guarantee(name, resource) > 0 }) {
		return false
	}
	low := sum.low[resource]
	high := sum.high[resource]
	for i, parent := range slices.Backward(path) {
		withheld := t.guaranteedBelow(parent, resource)
		if withheld > t.capped(parent, resource, low) {
			return false
		}
		low = t.capped(parent, resource, low) - withheld
		high = t.capped(parent, resource, high) - withheld
		side := used[queue]
		if i > 0 {
			side = used.below(t, path[i-1])
		}
		if withheld > 0 && side[resource] > high*rounding {
			return true
		}
	}
	return false
}

func (t queueTree) hasGuarantees() bool {
	for name, queue := range t {
		if name != rootQueue && len(queue.Spec.Guarantee.Resource) > 0 {
			return true
		}
	}
	return false
}

func (g *gangs) checkGuarantees(gang *gangLife, added quantities) {
	if !g.knowsTrees() || !g.trees.current().hasGuarantees() {
		return
	}
	sum, known := g.totalSeenBy(gang.last)
	used := g.seated()
	// Seats on a node that has gone or shrunk can fill a guarantee without taking any room.
	if !known || sumOf(used).above(sum.high) != "" {
		return
	}
	for _, resource := range slices.Sorted(maps.Keys(added.of(added))) {
		if !g.inAnyTree(
			gang.last,
			func(t queueTree) bool { return !t.encroaches(gang.Spec.Queue, resource, used, sum) },
		) {
			report := g.about(gang.last)
			report(WholeGangs, "gang %s was given %s that is guaranteed to another queue", gang.Name, resource)
			return
		}
	}
}

// apart names the queues that hold one queue and not another, nearest first.
func (t queueTree) apart(queue, other string) []string {
	return those(t.path(queue), func(name string) bool { return t[name] != nil && !t.within(other, name) })
}

// exceedsDeserved reports whether a queue on a claimant's side would use more than it deserves or is guaranteed.
func (t queueTree) exceedsDeserved(claimant, victim string, used usage, needs quantities) bool {
	return slices.ContainsFunc(t.apart(claimant, victim), func(name string) bool {
		sum := used.below(t, name).of(needs)
		for resource, deserved := range quantitiesOf(t[name].Spec.Deserved) {
			if sum[resource] > max(deserved, t.guarantee(name, resource))*rounding {
				return true
			}
		}
		return false
	})
}

// borrowsNothing reports whether the child of the root that holds a victim is within what it deserves, in all that a
// claimant needs. Further down, and beside guarantees, a queue may be entitled to less than it deserves.
func (t queueTree) borrowsNothing(victim, claimant string, used usage, needs, room quantities) bool {
	side := t.apart(victim, claimant)
	if len(side) == 0 || len(t.path(side[len(side)-1])) != 2 || t.detached(victim) || t.hasGuarantees() {
		return false
	}
	top := side[len(side)-1]
	deserved := quantitiesOf(t[top].Spec.Deserved)
	sum := used.below(t, top).of(needs)
	for resource, amount := range sum {
		limit, listed := deserved[resource]
		counts := listed || resource != corev1.ResourcePods
		if counts && amount > min(t.capped(top, resource, limit), room[resource]) {
			return false
		}
	}
	return true
}

// checkShares checks a new claim's right to reclaim.
func (g *gangs) checkShares(claimant *gangLife) {
	w := claimant.last
	queue := claimant.Spec.Queue
	needs := sumOf(claimant.claimed())
	future := g.staying(w)
	future.add(queue, needs)
	present := g.occupied()
	sum, known := g.totalSeenBy(w)
	known = known && !g.unseenBy(w, g.useFell)
	for _, v := range claimant.Status.Claim.Victims {
		victim := g.current[keyOfVictim(v)]
		if victim == nil || v.Cause != v1alpha1.Reclaim {
			continue
		}
		from := victim.Spec.Queue
		entitled := func(t queueTree) bool { return !t.exceedsDeserved(queue, from, future, needs) }
		borrows := func(t queueTree) bool { return !t.borrowsNothing(from, queue, present, needs, sum.low) }
		switch report := g.about(victim.last, w); {
		case !g.inAnyTree(w, entitled):
			report(EvictionsPayOff, "gang %s reclaims more than its queue deserves", claimant.Name)
			return
		case known && !g.inAnyTree(w, borrows):
			report(
				EvictionsPayOff,
				"gang %s reclaims from the queue %s, which has borrowed nothing",
				claimant.Name,
				from,
			)
			return
		}
	}
}

// staying sums the seats that are not leaving, and that the sender of a write must have known.
func (g *gangs) staying(w *Write) usage {
	used := usage{}
	leaving := g.leaving()
	for _, gang := range g.current {
		for s := range gang.seats {
			if !leaving(gang, s) && !g.unseenBy(w, gang.placements[s]) {
				used.add(gang.Spec.Queue, gang.seatSize(s))
			}
		}
	}
	return used
}

// occupied sums the seats, the claims, and the pods that are on no seat.
func (g *gangs) occupied() usage {
	used := g.seated()
	for _, gang := range g.claiming {
		used.add(gang.Spec.Queue, sumOf(gang.claimed()))
	}
	for _, pod := range g.live {
		key, s := seatOf(pod.Pod)
		if gang := g.current[key]; gang != nil && gang.seats[s] != pinnedNode(pod.Pod) && !gated(pod.Pod) {
			used.add(gang.Spec.Queue, requestsOf(pod.Pod))
		}
	}
	return used
}

func sumOf(amounts map[string]quantities) quantities {
	sum := quantities{}
	for _, amount := range amounts {
		sum.add(amount)
	}
	return sum
}
