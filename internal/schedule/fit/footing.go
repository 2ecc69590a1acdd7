package fit

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/schedule/topology"
)

// Footing is a gang's rules of topology, and the nodes that it already has. Further pods stay close to those.
type Footing struct {
	// Rules is by set, the widest first.
	Rules map[string][]v1alpha1.TopologyRule
	// Stored are the gang's domains. They count where all the nodes that it had in one have gone.
	Stored []v1alpha1.Domain
	// Wanted is all members that have no seat. A domain that holds them too goes before one that only holds a part.
	Wanted []Demand

	nodes map[topology.Unit][]string
}

// Add notes that a member is on a node.
func (f *Footing) Add(set string, member int, node string) {
	for _, rule := range f.Rules[set] {
		f.Anchor(topology.UnitOf(rule, member), node)
	}
}

// Anchor keeps a unit close to a node.
func (f *Footing) Anchor(unit topology.Unit, node string) {
	if f.nodes == nil {
		f.nodes = map[topology.Unit][]string{}
	}
	// Neighbouring members mostly share a node.
	if nodes := f.nodes[unit]; len(nodes) == 0 || nodes[len(nodes)-1] != node {
		f.nodes[unit] = append(nodes, node)
	}
}

// rules is empty for pods that may be anywhere.
func (d Demand) rules() []v1alpha1.TopologyRule {
	if d.Footing == nil {
		return nil
	}
	return d.Footing.Rules[d.Name]
}

func hasTopology(d Demand) bool { return len(d.rules()) > 0 }

// KeepsToDomain reports whether the pods have a hard topology.
func (d Demand) KeepsToDomain() bool { return topology.AnyRequired(d.rules()) }

// levelKey tells apart the rules that have different ladders.
type levelKey struct {
	label, tierName   string
	tier              int32
	hasTier, required bool
}

func (c *Cluster) topology() *topology.Map {
	if c.levels == nil {
		nodes := make([]*corev1.Node, len(c.nodes))
		for i, n := range c.nodes {
			nodes[i] = n.Node.Node
		}
		c.levels = topology.NewMap(c.catalog, nodes)
		c.ladders = map[levelKey]*topology.Ladder{}
	}
	return c.levels
}

func (c *Cluster) ladderOf(rule v1alpha1.TopologyRule) *topology.Ladder {
	key := levelKey{label: rule.Label, tierName: rule.TierName, hasTier: rule.Tier != nil, required: rule.Required}
	if rule.Tier != nil {
		key.tier = *rule.Tier
	}
	levels := c.topology()
	if c.ladders[key] == nil {
		c.ladders[key] = levels.LadderOf(rule)
	}
	return c.ladders[key]
}

// anchorsOf returns those of a unit's nodes that exist. If all have gone, one of its stored domain stands in.
func (c *Cluster) anchorsOf(f *Footing, unit topology.Unit, ladder *topology.Ladder) (anchors []*node) {
	for _, name := range f.nodes[unit] {
		if n := c.byName[name]; n != nil {
			anchors = append(anchors, n)
		}
	}
	if len(anchors) > 0 || len(f.nodes[unit]) == 0 {
		return anchors
	}
	for _, stored := range f.Stored {
		numbers, _ := intset.Parse(stored.Slices)
		if stored.Scope != unit.Scope || !numbers.Has(unit.Slice) {
			continue
		}
		if n := c.anyNodeIn(stored, ladder); n != nil {
			return []*node{n}
		}
	}
	return nil
}

// anyNodeIn returns nil if the domain has gone.
func (c *Cluster) anyNodeIn(stored v1alpha1.Domain, ladder *topology.Ladder) *node {
	for _, level := range ladder.Steps() {
		if number, exists := slices.BinarySearch(level.Domains, stored.Name); exists && level.Name == stored.Level {
			return c.nodes[slices.Index(level.Of, topology.Domain(number))]
		}
	}
	return nil
}

// sharedDomain returns the one that all of some nodes are in, or None.
func sharedDomain(level *topology.Level, nodes []*node) topology.Domain {
	domain := level.Of[nodes[0].position]
	if slices.ContainsFunc(nodes, func(n *node) bool { return level.Of[n.position] != domain }) {
		return topology.None
	}
	return domain
}

// closestShared returns the lowest level of a ladder at which some nodes share a domain, or nil.
func closestShared(ladder *topology.Ladder, nodes []*node) *topology.Level {
	for _, level := range ladder.Steps() {
		if sharedDomain(level, nodes) != topology.None {
			return level
		}
	}
	return nil
}

// DomainsOf returns where a gang is: for each unit the tightest domain that has all of it, or else all that it uses
// at its widest level.
func (c *Cluster) DomainsOf(f *Footing) (domains []v1alpha1.Domain) {
	ladders := map[string]*topology.Ladder{}
	for _, set := range slices.Sorted(maps.Keys(f.Rules)) {
		for _, rule := range f.Rules[set] {
			ladders[rule.Scope] = cmp.Or(ladders[rule.Scope], c.ladderOf(rule))
		}
	}
	slicesIn := map[v1alpha1.Domain][]int{}
	for unit := range f.nodes {
		ladder := ladders[unit.Scope]
		if ladder == nil || len(ladder.Steps()) == 0 {
			continue
		}
		nodes := c.anchorsOf(f, unit, ladder)
		if len(nodes) == 0 {
			continue
		}
		level := cmp.Or(closestShared(ladder, nodes), ladder.Levels[ladder.End-1])
		for _, n := range nodes {
			if number := level.Of[n.position]; number != topology.None {
				domain := v1alpha1.Domain{Scope: unit.Scope, Level: level.Name, Name: level.Domains[number]}
				slicesIn[domain] = append(slicesIn[domain], unit.Slice)
			}
		}
	}
	for domain, numbers := range slicesIn {
		domain.Slices = intset.Of(numbers...).String()
		domains = append(domains, domain)
	}
	slices.SortFunc(domains, func(a, b v1alpha1.Domain) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Level, b.Level))
	})
	return domains
}

// keepsTopology reports whether pods on given nodes would keep their hard rules. It takes a name for each pod.
func (c *Cluster) keepsTopology(demands []Demand, nodeNames [][]string) bool {
	type bound struct {
		topology.Unit
		ladder *topology.Ladder
	}
	nodesOf := map[bound][]*node{}
	for i, d := range demands {
		for _, rule := range d.rules() {
			ladder := c.ladderOf(rule)
			for j, name := range nodeNames[i] {
				key := bound{Unit: topology.UnitOf(rule, d.Members[j]), ladder: ladder}
				if nodesOf[key] == nil {
					nodesOf[key] = c.anchorsOf(d.Footing, key.Unit, ladder)
				}
				if n := c.byName[name]; n != nil {
					nodesOf[key] = append(nodesOf[key], n)
				}
			}
		}
	}
	for key, nodes := range nodesOf {
		if len(nodes) > 0 && !key.ladder.Open && closestShared(key.ladder, nodes) == nil {
			return false
		}
	}
	return true
}
