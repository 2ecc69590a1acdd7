package queues

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
)

// Load is what the gangs of a queue have, and what more they want.
type Load struct{ Used, Waiting fit.Amounts }

// Share is a queue's part of the cluster. Its amounts have every resource that the cluster offers.
type Share struct {
	*Queue
	// Load includes the queues below.
	Load
	// Entitlement is what the queue may use without borrowing. For a resource that does not count, which Counts
	// tells, it is what the queue's weight would give it.
	Entitlement fit.Amounts
	// Ceiling is the most that the queue may use: the least capability above it, less the others' guarantees.
	Ceiling fit.Amounts
	// Kept is as much of the guarantee as there is room for. Others may not use that even while it is idle.
	Kept fit.Amounts

	// demand is the load that the ceiling allows, and at least the guarantee.
	demand fit.Amounts
	// pools is by resource.
	pools map[corev1.ResourceName]pool
}

// pool is what some siblings share by weight.
type pool struct{ amount, weights int64 }

// Shares has one for each node of a tree.
type Shares map[*Queue]*Share

// Divide shares a total out. The loads are by the queue that gangs name.
func (t *Tree) Divide(total fit.Amounts, loads map[string]Load) Shares {
	shares := Shares{}
	for _, q := range t.Detached {
		shares.addLoads(q, loads)
	}
	root := shares.addLoads(t.Root, loads)
	for name, amount := range total {
		root.Ceiling[name] = amount
		root.Entitlement[name] = amount
		shares.setCeilings(root, name)
		shares.entitleMembers(root, name)
	}
	return shares
}

func (s Shares) addLoads(q *Queue, loads map[string]Load) *Share {
	share := &Share{
		Queue:       q,
		Load:        Load{Used: fit.Amounts{}, Waiting: fit.Amounts{}},
		Entitlement: fit.Amounts{},
		Ceiling:     fit.Amounts{},
		Kept:        fit.Amounts{},
		demand:      fit.Amounts{},
		pools:       map[corev1.ResourceName]pool{},
	}
	s[q] = share
	if q.Own == nil {
		share.add(loads[q.Name])
	}
	for _, member := range q.Members() {
		share.add(s.addLoads(member, loads).Load)
	}
	return share
}

func (l Load) add(other Load) {
	l.Used.Add(other.Used, 1)
	l.Waiting.Add(other.Waiting, 1)
}

func (s Shares) membersOf(parent *Share) (members []*Share) {
	for _, member := range parent.Members() {
		members = append(members, s[member])
	}
	return members
}

// setCeilings works down from a queue that has its ceiling, and the demands come back up.
func (s Shares) setCeilings(parent *Share, name corev1.ResourceName) {
	members := s.membersOf(parent)
	unkept := parent.Ceiling[name] - keepGuarantees(members, name, parent.Ceiling[name])
	demand := int64(0)
	if len(members) == 0 {
		demand = parent.Used[name] + parent.Waiting[name]
	}
	for _, member := range members {
		member.Ceiling[name] = member.capped(name, unkept+member.Kept[name])
		s.setCeilings(member, name)
		demand += member.demand[name]
	}
	parent.demand[name] = max(parent.Kept[name], min(demand, parent.Ceiling[name]))
}

func (s *Share) capped(name corev1.ResourceName, amount int64) int64 {
	if capability, listed := s.Capability[name]; listed {
		return min(amount, capability)
	}
	return amount
}

// keepGuarantees takes the smallest first, and none that no longer fits. So one that is too large stops no sibling.
func keepGuarantees(members []*Share, name corev1.ResourceName, room int64) (kept int64) {
	wanted := func(s *Share) int64 { return s.capped(name, s.Guarantee[name]) }
	members = slices.DeleteFunc(slices.Clone(members), func(s *Share) bool { return wanted(s) == 0 })
	slices.SortStableFunc(members, func(a, b *Share) int { return cmp.Compare(wanted(a), wanted(b)) })
	for _, member := range members {
		if kept+wanted(member) <= room {
			member.Kept[name] = wanted(member)
			kept += wanted(member)
		}
	}
	return kept
}

// Unkept returns the resources of which the queue's guarantee is not kept, because there is not enough.
func (s *Share) Unkept() (names []corev1.ResourceName) {
	for _, name := range s.Guarantee.Names() {
		if s.Kept[name] < s.capped(name, s.Guarantee[name]) {
			names = append(names, name)
		}
	}
	return names
}

// Counts reports whether a resource has an entitlement, for work that uses some amounts. Those that `deserved` lists
// do. Work that uses none of them goes by the queue's weight.
func (s *Share) Counts(name corev1.ResourceName, work fit.Amounts) bool {
	if _, listed := s.Deserved[name]; listed {
		return true
	}
	for listed := range s.Deserved {
		if work[listed] > 0 {
			return false
		}
	}
	return name != corev1.ResourcePods
}

// Borrowed is the use above the entitlement.
func (s *Share) Borrowed() fit.Amounts {
	borrowed := fit.Amounts{}
	for name, entitlement := range s.Entitlement {
		if s.Used[name] > entitlement && s.Counts(name, s.Used) {
			borrowed[name] = s.Used[name] - entitlement
		}
	}
	return borrowed
}

// Saturation orders siblings: it is the largest ratio of some use to the entitlement. That is not cut to the demand
// here, since a queue that wants little would otherwise go last.
func (s *Share) Saturation(used fit.Amounts) (largest float64) {
	for name, amount := range used {
		if name != corev1.ResourcePods && !s.Counts(name, used) {
			continue
		}
		p, byWeight := s.pools[name]
		ratio := float64(amount) / float64(max(1, s.Entitlement[name]))
		if byWeight {
			ratio = float64(amount) / float64(max(1, p.amount)) / float64(s.Weight) * float64(p.weights)
		}
		if kept := s.Kept[name]; kept > 0 {
			ratio = min(ratio, float64(amount)/float64(kept))
		}
		largest = max(largest, ratio)
	}
	return largest
}
