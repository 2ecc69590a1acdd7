package fit

import (
	"cmp"
	"iter"
	"slices"

	"muster.dev/muster/internal/schedule/topology"
)

// mostRetries bounds how often a unit gives up a domain that holds it, so that those after it may fit.
const mostRetries = 64

// mostVisits bounds the looks at nodes in one try at a placement. Thousands of slices at a wide level would each look
// at thousands of nodes.
const mostVisits = 4 << 20

// nesting is a trial for pods with rules of topology. It chooses each unit's domain first, from the widest unit to
// the closest, and only then the nodes.
type nesting struct {
	*trial
	root   *unit
	gauges []*gauge
	// taken has the nodes that each unit has been given so far.
	taken map[topology.Unit][]*node
	// retries and visits are what is left of their bounds.
	retries, visits int
	// modest leaves the members that may come later out of the choice of domains.
	modest bool
	// ownFirst places a unit's own pods before the units within it.
	ownFirst bool
}

func (t *trial) newNesting() *nesting {
	n := &nesting{trial: t, taken: map[topology.Unit][]*node{}}
	n.root = n.unitTree()
	return n
}

// placeClose is placeWithin for pods with rules of topology.
func (t *trial) placeClose(limits Limits) bool {
	n := t.newNesting()
	unwanted := slices.Concat(limits.Avoid, limits.Exclude)
	if len(limits.Prefer) > 0 && n.placeAll(t.among(limits.Prefer, unwanted)) {
		return true
	}
	if len(limits.Avoid) > 0 && n.placeAll(t.allBut(unwanted)) {
		return true
	}
	if n.placeAll(t.allBut(limits.Exclude)) {
		return true
	}
	// To place soft units one by one can miss a tight fit, and a preference must not keep a gang waiting.
	isHard := func(s *search) bool { return s.KeepsToDomain() }
	return !slices.ContainsFunc(t.searches, isHard) && t.placeWithout(limits.Exclude)
}

// allBut returns the nodes that are not named, the fullest first.
func (t *trial) allBut(names []string) (nodes []*node) {
	t.exclude(names)
	for n := range t.index.withRoom(t.newVector(), false) {
		if !t.excluded[n] {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (t *trial) among(names, unwanted []string) []*node {
	named := map[*node]bool{}
	for _, name := range names {
		named[t.byName[name]] = true
	}
	return slices.DeleteFunc(t.allBut(unwanted), func(n *node) bool { return !named[n] })
}

// region is nodes for a unit, and the levels that divide them, the closest first.
type region struct {
	nodes  []*node
	levels []*topology.Level
}

// placeAll tries again in other ways where the first can miss a fit.
func (t *nesting) placeAll(nodes []*node) bool {
	t.modest = false
	t.ownFirst = false
	if t.tryAll(nodes) {
		return true
	}
	t.modest = true
	if t.root.awaitsMore() && t.tryAll(nodes) {
		return true
	}
	t.ownFirst = true
	wantsCompany := slices.ContainsFunc(t.searches, func(s *search) bool { return s.hasAffinity() })
	return wantsCompany && t.tryAll(nodes)
}

func (t *nesting) tryAll(nodes []*node) bool {
	t.retries = mostRetries
	t.visits = mostVisits
	for _, s := range t.searches {
		s.placed = make([]*Occupant, s.Count)
	}
	return t.fillRegion(t.root, region{nodes: nodes})
}

// fillRegion places all pods of a unit, or leaves the cluster as it was.
func (t *nesting) fillRegion(u *unit, r region) bool {
	if !t.ownFirst {
		return t.placeFamilies(u.families, r.nodes, func() bool { return t.placeParts(u, r) })
	}
	start := t.Checkpoint()
	if t.placeParts(u, r) && t.placeFamilies(u.families, r.nodes, always) {
		return true
	}
	t.Rollback(start)
	return false
}

func always() bool { return true }

// placeFamilies calls rest once they are placed, and looks for other domains while that fails.
func (t *nesting) placeFamilies(families [][]*unit, nodes []*node, rest func() bool) bool {
	if len(families) == 0 {
		return rest()
	}
	others := func() bool { return t.placeFamilies(families[1:], nodes, rest) }
	if len(families[0]) == 1 {
		return t.placeUnit(families[0][0], nodes, others)
	}
	start := t.Checkpoint()
	if t.placeSlices(families[0], nodes) && others() {
		return true
	}
	t.Rollback(start)
	return false
}

func (t *nesting) placeUnit(u *unit, nodes []*node, rest func() bool) bool {
	start := t.Checkpoint()
	t.visits -= len(nodes)
	for r := range t.regionsFor(u, nodes) {
		if !t.fillUnit(u, r) {
			continue
		}
		if rest() {
			return true
		}
		t.Rollback(start)
		t.retries--
		if t.retries < 0 {
			break
		}
	}
	return false
}

func (t *nesting) fillUnit(u *unit, r region) bool {
	t.visits -= len(r.nodes)
	return t.visits > 0 && t.couldHold(r.nodes, u.loads) && t.fillRegion(u, r)
}

func (t *nesting) anchorsOfUnit(u *unit) []*node {
	return append(t.anchorsOf(u.footing, u.Unit, u.ladder), t.taken[u.Unit]...)
}

// regionsFor yields the domains that a unit may have, the best first.
func (t *nesting) regionsFor(u *unit, nodes []*node) iter.Seq[region] {
	ladder := u.ladder
	return func(yield func(region) bool) {
		var regions []region
		anchors := t.anchorsOfUnit(u)
		yieldAll := func() bool { return !slices.ContainsFunc(regions, func(r region) bool { return !yield(r) }) }
		if len(anchors) == 0 && t.heedsWanted(u) {
			for step := ladder.First; step < ladder.End; step++ {
				regions = t.domainsFor(u.wanted, nodes, ladder, step)
				regions = slices.DeleteFunc(regions, func(r region) bool { return !t.couldHold(r.nodes, u.wanted) })
				if !yieldAll() {
					return
				}
			}
		}
		for step := ladder.First; step < ladder.End; step++ {
			if len(anchors) > 0 {
				regions = domainAround(anchors, nodes, ladder, step)
			} else {
				regions = t.domainsFor(t.mostWanted(u), nodes, ladder, step)
			}
			if !yieldAll() {
				return
			}
		}
		if ladder.Open {
			yield(region{nodes: nodes, levels: ladder.Levels})
		}
	}
}

func (t *nesting) heedsWanted(u *unit) bool { return u.wanted != nil && !t.modest }

func (t *nesting) mostWanted(u *unit) loads {
	if t.heedsWanted(u) {
		return u.wanted
	}
	return u.loads
}

// domainAround returns the one that some anchors share at a step, or none.
func domainAround(anchors, nodes []*node, ladder *topology.Ladder, step int) []region {
	level := ladder.Levels[step]
	domain := sharedDomain(level, anchors)
	if domain == topology.None {
		return nil
	}
	r := region{levels: ladder.Levels[:step]}
	for _, n := range nodes {
		if level.Of[n.position] == domain {
			r.nodes = append(r.nodes, n)
		}
	}
	return []region{r}
}

// domainsFor puts first those that hold the loads: in the fewest domains of the step below, and then the tightest.
// The others follow, the roomiest first.
func (t *nesting) domainsFor(all loads, nodes []*node, ladder *topology.Ladder, step int) (regions []region) {
	largest := all[0]
	below := max(ladder.First, step-1)
	domains := survey{holds: largest.holds}.divide(nodes, ladder.Levels[below:step+1]).inPackingOrder(largest.pods)
	if below < step {
		spread := make(map[*area]int, len(domains))
		for _, a := range domains {
			spread[a] = len(nodes) + 1
			if a.holds >= largest.pods {
				spread[a] = a.fewestParts(largest.pods)
			}
		}
		slices.SortStableFunc(domains, func(a, b *area) int { return cmp.Compare(spread[a], spread[b]) })
	}
	for _, a := range domains {
		if a.domain != topology.None {
			regions = append(regions, region{nodes: a.nodes, levels: ladder.Levels[:step]})
		}
	}
	return regions
}

// placeSlices fills one domain after the other with the slices of a family, in their order. The caller rolls back.
func (t *nesting) placeSlices(family []*unit, nodes []*node) bool {
	var left []*unit
	for _, u := range family {
		if len(t.anchorsOfUnit(u)) == 0 && !t.heedsWanted(u) {
			left = append(left, u)
		} else if !t.placeUnit(u, nodes, always) {
			return false
		}
	}
	ladder := family[0].ladder
	for step := ladder.First; step < ladder.End && len(left) > 0; step++ {
		left = t.sweep(left, nodes, step)
	}
	// The sweep stops at a slice that is larger than the next, and a soft slice may yet spread.
	return !slices.ContainsFunc(left, func(u *unit) bool { return !t.placeUnit(u, nodes, always) })
}

// sweep returns the slices that have found no domain at a step.
func (t *nesting) sweep(left []*unit, nodes []*node, step int) []*unit {
	ladder := left[0].ladder
	largest := left[0].loads[0]
	whole := survey{holds: largest.holds, granule: largest.pods}.divide(nodes, ladder.Levels[step:])
	for _, a := range whole.packed(nil, largest.pods*len(left)) {
		r := region{nodes: a.nodes, levels: ladder.Levels[:step]}
		if a.domain == topology.None || len(left) == 0 {
			continue
		}
		if merged, count := mergeLike(left, a.holds/largest.pods); count > 1 && t.fillUnit(merged, r) {
			left = left[count:]
		}
		for len(left) > 0 && t.fillUnit(left[0], r) {
			left = left[1:]
		}
	}
	return left
}

// mergeLike makes one unit of up to so many slices of one demand, so that the nodes of their domain are ordered once.
func mergeLike(family []*unit, most int) (merged *unit, count int) {
	isLike := func(u *unit) bool {
		return len(u.families) == 0 && len(u.parts) == 1 && u.parts[0].search == family[0].parts[0].search
	}
	var places []int
	for count < min(most, len(family)) && isLike(family[count]) {
		places = append(places, family[count].parts[0].places...)
		count++
	}
	if count == 0 {
		return nil, 0
	}
	merged = new(*family[0])
	merged.parts = []*part{{search: merged.parts[0].search, places: places}}
	merged.loads = loads{{gauge: merged.loads[0].gauge, pods: len(places)}}
	return merged, count
}

// placeParts finds nodes for a unit's own pods, so that neighbouring members share a node and then a domain.
func (t *nesting) placeParts(u *unit, r region) bool {
	if len(u.parts) == 0 {
		return true
	}
	inner := &trial{Cluster: t.Cluster, reservations: t.reservations, region: r.nodes}
	var own loads
	for _, p := range u.parts {
		s := *p.search
		s.Count = len(p.places)
		inner.searches = append(inner.searches, &s)
		own = own.with(t.gaugeOf(p.search), s.Count)
	}
	if u != t.root {
		largest := slices.MaxFunc(own, func(a, b load) int { return cmp.Compare(a.size(), b.size()) })
		inner.region = t.inPackingOrder(u, r, largest)
	}
	if len(inner.region) == 0 || !inner.placeWithout(nil) {
		return false
	}
	for i, p := range u.parts {
		t.record(p, inner.searches[i].placed)
	}
	return true
}

func (t *nesting) inPackingOrder(u *unit, r region, l load) []*node {
	s := survey{holds: l.holds, used: map[*node]bool{}}
	for _, n := range t.anchorsOfUnit(u) {
		s.used[n] = true
	}
	levels := append([]*topology.Level{nil}, r.levels...)
	ordered := make([]*node, 0, len(r.nodes))
	for _, a := range s.divide(r.nodes, levels).packed(nil, l.pods) {
		ordered = append(ordered, a.nodes...)
	}
	return ordered
}

func (t *nesting) record(p *part, occupants []*Occupant) {
	for i, place := range p.places {
		p.placed[place] = occupants[i]
	}
	for _, rule := range p.rules() {
		// The pods of a part are in the same units, but for merged slices, whose nodes nothing asks for again.
		key := topology.UnitOf(rule, p.Members[p.places[0]])
		before := len(t.taken[key])
		for _, o := range occupants {
			t.taken[key] = append(t.taken[key], o.node)
		}
		t.onRollback(func() { t.taken[key] = t.taken[key][:before] })
	}
}
