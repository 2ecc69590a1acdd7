package queues

import (
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// entitleMembers works down from a queue that has its entitlement to a resource.
func (s Shares) entitleMembers(parent *Share, name corev1.ResourceName) {
	members := s.membersOf(parent)
	var deserving, weighted []*Share
	for _, member := range members {
		if _, listed := member.Deserved[name]; listed {
			deserving = append(deserving, member)
		} else {
			weighted = append(weighted, member)
		}
	}
	amount := parent.Entitlement[name]
	taken := entitleDeserving(deserving, name)
	// The root's children may be promised more than there is. Cutting them would let one bad queue harm all others.
	if taken > amount && parent.Parent != nil {
		cutDeserving(deserving, name, amount, taken)
	}
	entitleByWeight(weighted, name, max(0, amount-taken))
	for _, member := range members {
		s.entitleMembers(member, name)
	}
}

// entitleDeserving returns how much of their entitlements the queues have a demand for.
func entitleDeserving(queues []*Share, name corev1.ResourceName) (taken int64) {
	for _, q := range queues {
		q.Entitlement[name] = max(q.Kept[name], min(q.Deserved[name], q.Ceiling[name]))
		taken += min(q.Entitlement[name], q.demand[name])
	}
	return taken
}

// cutDeserving keeps children within their parent, so that a parent which borrows always has a child that does.
func cutDeserving(queues []*Share, name corev1.ResourceName, amount, taken int64) {
	for _, q := range queues {
		q.Entitlement[name] = max(q.Kept[name], partOf(min(q.Entitlement[name], q.demand[name]), amount, taken))
	}
}

// entitleByWeight gives each queue its weight's part, held between its guarantee and its demand.
// What those bounds take or leave is shared again among the rest.
func entitleByWeight(queues []*Share, name corev1.ResourceName, amount int64) {
	shared := pool{amount: amount, weights: max(1, weightOf(slices.DeleteFunc(slices.Clone(queues), (*Share).idle)))}
	for _, q := range queues {
		q.pools[name] = shared
	}
	for len(queues) > 0 {
		weights := weightOf(queues)
		var raised, cut int64
		parts := make(map[*Share]int64, len(queues))
		for _, q := range queues {
			parts[q] = partOf(amount, int64(q.Weight), weights)
			q.Entitlement[name] = max(q.Kept[name], min(parts[q], q.demand[name]))
			raised += max(0, q.Entitlement[name]-parts[q])
			cut += max(0, parts[q]-q.Entitlement[name])
		}
		if raised+cut == 0 {
			return
		}
		// The parts of the rest move away from the bound that has made the larger difference, so it is final.
		var rest []*Share
		for _, q := range queues {
			difference := q.Entitlement[name] - parts[q]
			if (raised > cut && difference > 0) || (raised <= cut && difference < 0) {
				amount = max(0, amount-q.Entitlement[name])
			} else {
				rest = append(rest, q)
			}
		}
		queues = rest
	}
}

func (s *Share) idle() bool { return s.Used[corev1.ResourcePods]+s.Waiting[corev1.ResourcePods] == 0 }

func weightOf(queues []*Share) (sum int64) {
	for _, q := range queues {
		sum += int64(q.Weight)
	}
	return sum
}

// partOf rounds down. The part must be no more than the whole. A cluster's memory times a weight can pass 64 bits.
func partOf(amount, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(amount), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}
