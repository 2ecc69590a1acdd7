package admission

import (
	"slices"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/schedule/policy"
)

// besideShields takes a gang's shielded pods, with their groups, out of what may be evicted. A pod can have a shield
// that its template lacks, from a user or a webhook.
func besideShields(r *policy.Request, pods []*parsedPod) *policy.Request {
	if !slices.ContainsFunc(pods, func(pod *parsedPod) bool { return pod.shielded }) {
		return r
	}
	shielded := *r
	shielded.Evictable = false
	shielded.Surplus = map[string]policy.Surplus{}
	for set, surplus := range r.Surplus {
		size := max(1, surplus.GroupSize)
		groups := map[int]bool{}
		for _, pod := range pods {
			if pod.shielded && pod.seat.Set == set {
				groups[pod.seat.Member/size] = true
			}
		}
		stays := func(member int) bool { return groups[member/size] }
		surplus.Members = intset.Of(slices.DeleteFunc(slices.Collect(surplus.Members.All()), stays)...)
		shielded.Surplus[set] = surplus
	}
	return &shielded
}
