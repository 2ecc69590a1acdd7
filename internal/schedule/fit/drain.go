package fit

import (
	"cmp"
	"slices"
	"sort"

	"muster.dev/muster/internal/schedule/topology"
)

// BarDomains is Bar for a gang with a hard topology. It keeps only the domains that are closest to having room, of
// those in which the gang fits on an emptied cluster with the same nodes. Their room only grows from then on,
// so no later decision prefers another unless that is closer still.
func (c *Cluster) BarDomains(demands []Demand, exclude []string, emptied *Cluster) *Reservation {
	r := c.Bar(demands)
	sameLadder := map[*topology.Ladder][]int{}
	for i, d := range demands {
		ladder := c.widestHardLadder(d)
		sameLadder[ladder] = append(sameLadder[ladder], i)
	}
	for ladder, places := range sameLadder {
		var some []Demand
		for _, i := range places {
			some = append(some, demands[i])
		}
		nodes := c.nodesToDrain(some, ladder, exclude, emptied)
		for _, i := range places {
			r.barred[i].narrowTo(nodes)
		}
	}
	return r
}

// BarAround is Bar for a gang with a hard topology whose nodes are known. It keeps only their domains.
func (c *Cluster) BarAround(demands []Demand, nodeNames []string) *Reservation {
	r := c.Bar(demands)
	for i, d := range demands {
		r.barred[i].narrowTo(c.domainsAround(nodeNames, c.widestHardLadder(d)))
	}
	return r
}

// widestHardLadder returns nil for pods that may spread.
func (c *Cluster) widestHardLadder(d Demand) *topology.Ladder {
	for _, rule := range d.rules() {
		if ladder := c.ladderOf(rule); !ladder.Open && len(ladder.Steps()) > 0 {
			return ladder
		}
	}
	return nil
}

// nodesToDrain returns nil if any node may be needed. Pods that may spread keep the nodes where they fit now, or a
// small launcher would drain the whole cluster.
func (c *Cluster) nodesToDrain(
	demands []Demand,
	ladder *topology.Ladder,
	exclude []string,
	emptied *Cluster,
) map[*node]bool {
	if ladder == nil {
		return c.domainsAround(c.nodesFor(demands, exclude), nil)
	}
	t := c.newTrial(demands, Limits{})
	largest := slices.MaxFunc(t.searches, func(a, b *search) int {
		return cmp.Compare(t.dominantShare(a)*float64(a.Count), t.dominantShare(b)*float64(b.Count))
	})
	usable := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return slices.Contains(exclude, n.Name) })
	domains := survey{holds: (&gauge{search: largest}).holds}.divide(usable, ladder.Steps()).parts
	slices.SortStableFunc(domains, func(a, b *area) int { return cmp.Compare(b.holds, a.holds) })
	nodesWithin := func(count int) []string {
		others := slices.Clone(exclude)
		for _, a := range domains[count:] {
			for _, n := range a.nodes {
				others = append(others, n.Name)
			}
		}
		return emptied.nodesFor(demands, others)
	}
	enough := sort.Search(len(domains), func(count int) bool { return nodesWithin(count) != nil })
	return c.domainsAround(nodesWithin(enough), ladder)
}

// nodesFor returns where some pods would be placed, or nil. It changes nothing.
func (c *Cluster) nodesFor(demands []Demand, exclude []string) (names []string) {
	defer c.Rollback(c.Checkpoint())
	placement, _ := c.Place(demands, Limits{Exclude: exclude})
	for _, o := range slices.Concat(placement...) {
		if !o.floats {
			names = append(names, o.NodeName())
		}
	}
	return names
}

// domainsAround returns the named nodes, and all that share a domain of a ladder with one. The ladder may be nil.
func (c *Cluster) domainsAround(names []string, ladder *topology.Ladder) map[*node]bool {
	if len(names) == 0 {
		return nil
	}
	nodes := map[*node]bool{}
	for _, name := range names {
		nodes[c.byName[name]] = true
	}
	if ladder == nil {
		return nodes
	}
	for _, group := range groupedBy(c.nodes, ladder.Steps()) {
		if slices.ContainsFunc(group, func(n *node) bool { return nodes[n] }) {
			for _, n := range group {
				nodes[n] = true
			}
		}
	}
	return nodes
}
