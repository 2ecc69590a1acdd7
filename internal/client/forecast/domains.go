package forecast

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/topology"
)

// domainSizes knows what each domain would offer if it were empty.
type domainSizes struct {
	network   *topology.Map
	nodes     []*corev1.Node
	positions map[string]int
	// These are filled as they are needed. A rule is known by its address, since its tier is a pointer.
	ladders map[*v1alpha1.TopologyRule]*topology.Ladder
	sizes   map[*topology.Level][]fit.Amounts
}

func newDomainSizes(catalog plan.View, nodes []*fit.Node) *domainSizes {
	d := &domainSizes{
		positions: map[string]int{},
		ladders:   map[*v1alpha1.TopologyRule]*topology.Ladder{},
		sizes:     map[*topology.Level][]fit.Amounts{},
	}
	for i, n := range nodes {
		d.nodes = append(d.nodes, n.Node)
		d.positions[n.Name] = i
	}
	d.network = topology.NewMap(catalog, d.nodes)
	return d
}

// allow reports whether a node is in a domain that is large enough, under each hard rule. The topology may be nil.
func (d *domainSizes) allow(wanted *policy.Topology, demand fit.Demand, node string) bool {
	if wanted == nil {
		return true
	}
	rules := wanted.Rules[demand.Name]
	for i := range rules {
		ladder := d.ladderOf(&rules[i])
		needs := fit.Amounts{}
		needs.Add(demand.Needs, min(demand.Count, cmp.Or(int(rules[i].SliceSize), demand.Count)))
		holds := func(level *topology.Level) bool { return d.holds(level, level.Of[d.positions[node]], needs) }
		if !ladder.Open && !slices.ContainsFunc(ladder.Steps(), holds) {
			return false
		}
	}
	return true
}

func (d *domainSizes) ladderOf(rule *v1alpha1.TopologyRule) *topology.Ladder {
	if d.ladders[rule] == nil {
		d.ladders[rule] = d.network.LadderOf(*rule)
	}
	return d.ladders[rule]
}

// holds passes over a resource that the domain's nodes do not list, since a DeviceClass may serve it.
func (d *domainSizes) holds(level *topology.Level, domain topology.Domain, needs fit.Amounts) bool {
	if domain == topology.None {
		return false
	}
	size := d.sizesOf(level)[domain]
	for name, needed := range needs {
		if size[name] > 0 && size[name] < needed {
			return false
		}
	}
	return true
}

func (d *domainSizes) sizesOf(level *topology.Level) []fit.Amounts {
	if d.sizes[level] != nil {
		return d.sizes[level]
	}
	sizes := make([]fit.Amounts, len(level.Domains))
	for i := range sizes {
		sizes[i] = fit.Amounts{}
	}
	for i, domain := range level.Of {
		if domain != topology.None {
			sizes[domain].Add(fit.AmountsOf(d.nodes[i].Status.Allocatable), 1)
		}
	}
	d.sizes[level] = sizes
	return sizes
}
