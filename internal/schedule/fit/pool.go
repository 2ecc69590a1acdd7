package fit

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Pool is a set of nodes, of which some pods each need one to themselves.
type Pool struct {
	Name         string
	Needed, Free int
	nodes        []*node
}

// Pools sorts demands by the nodes that are eligible for them, and names those by a node label.
func (c *Cluster) Pools(demands []Demand, label string) (pools []*Pool) {
	t := c.newTrial(demands, Limits{})
	for _, s := range t.searches {
		nodes := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !s.eligibility.includes(n) })
		name := poolName(s, nodes, label)
		i := slices.IndexFunc(pools, func(p *Pool) bool { return p.Name == name && slices.Equal(p.nodes, nodes) })
		if i < 0 {
			i = len(pools)
			pools = append(pools, &Pool{Name: name, Free: t.countTakers(s, nodes), nodes: nodes})
		}
		pools[i].Needed += s.Count
	}
	return pools
}

func poolName(s *search, nodes []*node, label string) string {
	var values []string
	for _, n := range nodes {
		if value := n.Labels[label]; value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	selector := labels.Set(s.Pod.Spec.NodeSelector)
	return cmp.Or(selector[label], strings.Join(slices.Compact(values), "+"), selector.String())
}

func (t *trial) countTakers(s *search, nodes []*node) (takers int) {
	rules := t.affinityRules(s.Shape)
	for _, n := range nodes {
		if s.offered && t.takes(n, s, rules) {
			takers++
		}
	}
	return takers
}
