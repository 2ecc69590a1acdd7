package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
)

// pool is the nodes from which some pods each want one to themselves.
type pool struct {
	name         string
	first        *search
	needed, free int
}

// PoolShortage says which pools have too few free nodes for the pods of a LoadTest, or returns "".
func (r *Room) PoolShortage(demands []Demand) string {
	var pools []*pool
	for _, d := range demands {
		if !isLoadTestPod(d.Pod) {
			return ""
		}
		s := r.newSearch(d)
		name := poolName(s)
		i := slices.IndexFunc(
			pools,
			func(p *pool) bool { return p.name == name && slices.Equal(p.first.eligible, s.eligible) },
		)
		if i < 0 {
			i = len(pools)
			pools = append(pools, &pool{name: name, first: s, free: r.countFree(s)})
		}
		pools[i].needed += d.Count
	}
	var clauses []string
	for _, p := range pools {
		if p.needed > p.free {
			clauses = append(
				clauses,
				fmt.Sprintf(
					"%s is short by %d: the test needs %d of its nodes, and it has %d free",
					p.name,
					p.needed-p.free,
					p.needed,
					p.free,
				),
			)
		}
	}
	return strings.Join(clauses, "; ")
}

func poolName(s *search) string {
	selector := labels.Set(s.Pod.Spec.NodeSelector)
	var names []string
	for _, n := range s.eligible {
		names = append(names, n.Labels[grpcv1.PoolLabel])
	}
	slices.Sort(names)
	return "pool " + cmp.Or(
		selector[grpcv1.PoolLabel],
		strings.Trim(strings.Join(slices.Compact(names), "+"), "+"),
		selector.String(),
	)
}

func (r *Room) countFree(s *search) (free int) {
	for _, site := range s.eligible {
		if n := r.nodes[site.position]; n.free.Covers(s.Needs) &&
			!slices.ContainsFunc(n.occupants, func(o Occupant) bool { return isLoadTestPod(o.Pod) }) {
			free++
		}
	}
	return free
}

func isLoadTestPod(pod *corev1.Pod) bool { return pod.Labels[grpcv1.RoleLabel] != "" }
