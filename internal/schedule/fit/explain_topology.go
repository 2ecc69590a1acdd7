package fit

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/topology"
)

// TopologyObstacle says which level keeps some pods from every node, or returns "".
func (c *Cluster) TopologyObstacle(demands []Demand) string {
	for _, d := range demands {
		for _, rule := range d.rules() {
			if ladder := c.ladderOf(rule); ladder.Obstacle != "" {
				return ladder.Obstacle + c.faultsOf(ladder)
			}
		}
	}
	return ""
}

// faultsOf is a clause about the broken HyperNodes that a ladder does without, or "".
func (c *Cluster) faultsOf(ladder *topology.Ladder) string {
	faults := c.topology().Faults()
	switch {
	case !ladder.OfHyperNodes || len(faults) == 0:
		return ""
	case len(faults) == 1:
		return "; " + faults[0].String()
	default:
		return fmt.Sprintf("; %s, and %d more are broken", faults[0], len(faults)-1)
	}
}

// explainDomains names the first hard unit that finds no domain even by itself, or returns "" if there is none.
func (t *trial) explainDomains() string {
	n := t.newNesting()
	for _, s := range t.searches {
		s.placed = make([]*Occupant, s.Count)
	}
	return n.explainWithin(n.root, t.allBut(nil))
}

func (t *nesting) explainWithin(outer *unit, nodes []*node) string {
	for _, family := range outer.families {
		u := family[0]
		if !u.ladder.Open {
			if clause := t.explainFamily(family, nodes); clause != "" {
				return clause + t.faultsOf(u.ladder)
			}
		}
		if clause := t.explainWithin(u, nodes); clause != "" {
			return clause
		}
	}
	return ""
}

// explainFamily judges by counts. It returns "" if they allow all units of the family.
func (t *nesting) explainFamily(family []*unit, nodes []*node) string {
	ladder := family[0].ladder
	if len(ladder.Steps()) == 0 {
		return ladder.Obstacle
	}
	var loose []*unit
	for _, u := range family {
		anchors := t.anchorsOfUnit(u)
		if len(anchors) == 0 {
			loose = append(loose, u)
		} else if clause := t.explainAnchored(u, anchors, nodes); clause != "" {
			return clause
		}
	}
	if len(loose) == 0 {
		return ""
	}
	u := loose[0]
	largest := u.loads[0]
	whole := survey{holds: largest.holds}.divide(nodes, ladder.Steps())
	domains := slices.DeleteFunc(whole.parts, func(a *area) bool { return nameOf(a, ladder) == "" })
	if len(domains) == 0 {
		return "needs one " + ladder.Noun + ", and no node is in any"
	}
	if !slices.ContainsFunc(domains, func(a *area) bool { return t.couldHold(a.nodes, u.loads) }) {
		best := slices.MaxFunc(domains, func(a, b *area) int { return t.compareRoom(a, b, largest) })
		return t.describeLack(u, " in one "+ladder.Noun+"; "+nameOf(best, ladder), best.nodes)
	}
	fitting := 0
	for _, a := range domains {
		fitting += a.holds / largest.pods
	}
	if fitting >= len(loose) {
		return ""
	}
	const format = "needs %d slices of %d pods, each in one %s; there is room for %d"
	return fmt.Sprintf(format, len(loose), u.loads.pods(), ladder.Noun, fitting)
}

func (t *nesting) explainAnchored(u *unit, anchors, nodes []*node) string {
	for step := u.ladder.End - 1; step >= u.ladder.First; step-- {
		shared := domainAround(anchors, nodes, u.ladder, step)
		if len(shared) == 0 {
			continue
		}
		if t.couldHold(shared[0].nodes, u.loads) {
			return ""
		}
		name := nameOf(&area{nodes: anchors}, u.ladder)
		return t.describeLack(u, " in the "+u.ladder.Noun+" of its other pods; "+name, shared[0].nodes)
	}
	return "needs one " + u.ladder.Noun + ", and the nodes of its other pods share none"
}

// nameOf returns that of the widest domain on a ladder that an area's first node is in, or "".
func nameOf(a *area, ladder *topology.Ladder) string {
	for _, level := range slices.Backward(ladder.Steps()) {
		if domain := level.Of[a.nodes[0].position]; domain != topology.None {
			return topology.ShortName(level.Domains[domain])
		}
	}
	return ""
}

// compareRoom goes by whole pods, and then by what is free of the resource that they need most.
func (t *trial) compareRoom(a, b *area, l load) int {
	if a.holds != b.holds {
		return cmp.Compare(a.holds, b.holds)
	}
	dimension := t.dominantDimension(l.search)
	return cmp.Compare(t.freeIn(a.nodes, l)[dimension], t.freeIn(b.nodes, l)[dimension])
}

func (t *trial) dominantDimension(s *search) (dominant int) {
	share := func(i int) float64 { return float64(s.needs[i]) / float64(max(1, t.roomiest[i])) }
	for i := range s.needs {
		if share(i) > share(dominant) {
			dominant = i
		}
	}
	return dominant
}

func (t *trial) freeIn(nodes []*node, all ...load) vector {
	free := t.newVector()
	for _, n := range nodes {
		if slices.ContainsFunc(all, func(l load) bool { return l.eligibility.includes(n) }) {
			free.addPositive(n.free)
		}
	}
	return free
}

// describeLack takes the words between what a unit needs and what a domain has.
func (t *nesting) describeLack(u *unit, where string, nodes []*node) string {
	needed := Amounts{}
	for _, l := range u.loads {
		needed.Add(l.Needs, l.pods)
	}
	free := t.amountsOf(t.freeIn(nodes, u.loads...))
	short := needed.Beyond(free).Names()
	// Devices are what users count a job in.
	slices.SortStableFunc(short, func(a, b corev1.ResourceName) int { return falseLast(IsDevice(a), IsDevice(b)) })
	if len(short) > 0 {
		return "needs " + needed.Phrase(short[0]) + where + " has " + free.Text(short[0]) + " free"
	}
	for _, l := range u.loads {
		if holds := (survey{holds: l.holds}).divide(nodes, nil).holds; holds < l.pods {
			pods := Amounts{corev1.ResourcePods: int64(l.pods)}.Phrase(corev1.ResourcePods)
			return fmt.Sprintf("needs %s%s%s has room for %d", pods, describe(l.Shape, " of "), where, holds)
		}
	}
	return "needs all its pods" + where + " has too little room"
}
