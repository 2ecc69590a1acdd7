package audit

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// outlook is the cluster once the victims of all claims and all stopping pods are gone, and the claimants have
// their seats.
type outlook struct {
	// nodes has no foreign pods.
	nodes  map[string]quantities
	queues usage
}

// claimants returns the gangs that have a claim, in the order of their last writes.
func (g *gangs) claimants() []*gangLife {
	return slices.SortedFunc(maps.Values(g.claiming), byLastWrite)
}

func keyOfVictim(v v1alpha1.Victim) plan.Key { return plan.Key{Namespace: v.Namespace, Name: v.Name} }

// anySeat is in no list of members, so only what concerns a whole gang covers it.
var anySeat seat

// covers reports whether the members of a victim or of an eviction include a seat.
func covers(lists map[string]string, s seat) bool {
	return len(lists) == 0 || listHas(lists[s.set], s.member)
}

// losing reports whether a stored write has already told a member to leave.
func (l *gangLife) losing(s seat) bool {
	pending := func(e v1alpha1.Eviction) bool { return !e.Done && covers(e.Members, s) }
	return l.DeletionTimestamp != nil || l.Status.State == v1alpha1.GangTakenBack ||
		slices.ContainsFunc(l.Status.Evictions, pending)
}

// leaving returns a test for the members that have been told to leave, or that a claim names.
func (g *gangs) leaving() func(*gangLife, seat) bool {
	named := map[types.UID][]v1alpha1.Victim{}
	for _, claimant := range g.claiming {
		for _, victim := range claimant.Status.Claim.Victims {
			named[victim.UID] = append(named[victim.UID], victim)
		}
	}
	return func(gang *gangLife, s seat) bool {
		names := func(v v1alpha1.Victim) bool { return covers(v.Members, s) }
		return gang.losing(s) || slices.ContainsFunc(named[gang.UID], names)
	}
}

func (g *gangs) outlook() outlook {
	o := outlook{nodes: map[string]quantities{}, queues: usage{}}
	leaving := g.leaving()
	for _, gang := range g.current {
		use := quantities{}
		count := func(node string, amount quantities) {
			o.nodes[node] = o.nodes[node].plus(amount)
			use.add(amount)
		}
		for s, node := range gang.seats {
			if !leaving(gang, s) {
				count(node, gang.seatSize(s))
			}
		}
		for node, amount := range gang.claimed() {
			count(node, amount)
		}
		if !leaving(gang, anySeat) {
			use = use.atLeast(gang.sums())
		}
		o.queues.add(gang.Spec.Queue, use)
	}
	for _, pod := range g.live {
		key, s := seatOf(pod.Pod)
		gang := g.current[key]
		node := pinnedNode(pod.Pod)
		if gang != nil && node != "" && gang.seats[s] != node && !pod.stopping() && !leaving(gang, s) {
			o.nodes[node] = o.nodes[node].plus(requestsOf(pod.Pod))
		}
	}
	return o
}

// stopping reports whether a pod has been deleted, or its job has been told to do that.
func (p *gangPod) stopping() bool {
	return p.deleted() || p.eviction != nil || p.Annotations[recalledAnnotation] != ""
}

// claimed sums the seats of a gang's claim by node.
func (l *gangLife) claimed() map[string]quantities {
	if l.Status.Claim == nil {
		return nil
	}
	sums := map[string]quantities{}
	for _, set := range l.Status.Claim.PodSets {
		for node, list := range set.Seats {
			for range members(list) {
				sums[node] = sums[node].plus(quantitiesOf(set.Requests))
			}
		}
	}
	return sums
}

func (g *gangs) observeClaim(gang, before *gangLife) {
	claim := gang.Status.Claim
	was := before.Status.Claim
	if claim == nil || (was != nil && was.ID == claim.ID && equality.Semantic.DeepEqual(was.PodSets, claim.PodSets)) {
		return
	}
	if was == nil || was.ID != claim.ID {
		g.checkAdmitted(gang)
		g.checkShares(gang)
	}
	for _, node := range slices.Sorted(maps.Keys(gang.claimed())) {
		g.checkNodeGroup(gang, node)
	}
	g.checkClaimsMinimum(gang)
	g.checkClaimFits(gang, gang.last)
}

func (g *gangs) checkClaimsMinimum(gang *gangLife) {
	claimed := map[seat]bool{}
	for _, set := range gang.Status.Claim.PodSets {
		for _, list := range set.Seats {
			for _, member := range members(list) {
				claimed[seat{set: set.Name, member: member}] = true
			}
		}
	}
	required := map[seat]bool{}
	for _, set := range gang.Spec.PodSets {
		for _, member := range members(set.Required) {
			required[seat{set: set.Name, member: member}] = true
		}
	}
	if gang.Status.PlacedAt != nil || !maps.Equal(claimed, required) {
		g.about(gang.last)(EvictionsPayOff, "gang %s claims other seats than a minimum that it waits for", gang.Name)
	}
}

// checkClaimFits judges a claim by what the sender of a write must have known: the claim's own, or an eviction's.
func (g *gangs) checkClaimFits(claimant *gangLife, w *Write) {
	report := g.about(claimant.last, w)
	future := g.outlook()
	claimed := claimant.claimed()
	for _, node := range slices.Sorted(maps.Keys(claimed)) {
		needed := future.nodes[node].plus(g.foreignKnownTo(w, node)).of(claimed[node])
		if resource := needed.above(g.mostOffered(node, w)); resource != "" {
			report(EvictionsPayOff, "the claim of gang %s lacks %s on node %s even without its victims",
				claimant.Name, resource, node)
			return
		}
	}
	var over excess
	for _, seen := range claimant.terms.since(g.horizon(w)) {
		over = g.overCapability(w, seen.queue, future.queues, sumOf(claimed))
		if over.queue == "" {
			return
		}
	}
	report(EvictionsPayOff, "the claim of gang %s exceeds the capability of the queue %s even without its victims",
		claimant.Name, over.queue)
}

// foreignKnownTo sums the pods of no gang that stay on a node, and that the sender of a write had seen there.
func (g *gangs) foreignKnownTo(w *Write, node string) quantities {
	sum := quantities{}
	for _, pod := range g.live {
		key, _ := seatOf(pod.Pod)
		if key.Name == "" && pod.Spec.NodeName == node && !pod.deleted() && !g.unseenBy(w, pod.bound) {
			sum.add(requestsOf(pod.Pod))
		}
	}
	return sum
}

// checkBesideClaims checks new seats, which are summed by node, and what a gang's use has grown by. It allows for no
// lag, since admission stores all of that.
func (g *gangs) checkBesideClaims(gang *gangLife, added map[string]quantities, grown quantities) {
	if len(g.claiming) == 0 {
		return
	}
	future := g.outlook()
	over := g.overCapability(gang.last, gang.Spec.Queue, future.queues, grown)
	for _, claimant := range g.claimants() {
		report := g.about(claimant.last, gang.last)
		claimed := claimant.claimed()
		for _, node := range slices.Sorted(maps.Keys(added)) {
			contested := future.nodes[node].of(added[node]).of(claimed[node])
			if resource := contested.above(g.mostOffered(node, gang.last)); resource != "" {
				report(EvictionsPayOff, "gang %s was given %s of node %s that gang %s has claimed",
					gang.Name, resource, node, claimant.Name)
				return
			}
		}
		if sumOf(claimed)[over.resource] > 0 && g.trees.current().within(claimant.Spec.Queue, over.queue) {
			report(EvictionsPayOff, "gang %s was given %s of the queue %s that gang %s has claimed",
				gang.Name, over.resource, over.queue, claimant.Name)
			return
		}
	}
}

// checkClaimAtRest excuses a claim only by a deleted pod that has not ended: a victim's, or one in the claim's way.
func (g *gangs) checkClaimAtRest(claimant *gangLife) {
	evidence := []*Write{claimant.last}
	victims := map[plan.Key]bool{}
	for _, victim := range claimant.Status.Claim.Victims {
		key := keyOfVictim(victim)
		victims[key] = true
		if gang := g.current[key]; gang != nil {
			evidence = append(evidence, gang.last)
		}
	}
	claimed := claimant.claimed()
	for _, uid := range slices.Sorted(maps.Keys(g.live)) {
		pod := g.live[uid]
		key, _ := seatOf(pod.Pod)
		if !victims[key] && claimed[pod.Spec.NodeName] == nil {
			continue
		}
		if pod.terminating() {
			return
		}
		if key.Name != "" && (pod.stopping() || g.current[key] == nil) {
			evidence = append(evidence, pod.last)
		}
	}
	g.about(evidence...)(ItSettles, "the claim of gang %s stands, and no pod is stopping for it", claimant.Name)
}
