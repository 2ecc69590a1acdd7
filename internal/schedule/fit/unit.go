package fit

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/schedule/topology"
)

// unit is the pods of a trial that are to share a domain. The root of a tree of units has all, and no ladder.
type unit struct {
	topology.Unit
	ladder  *topology.Ladder
	footing *Footing
	// loads has all its pods. wanted has the members that may come later too, and is nil if there are none.
	loads, wanted loads
	// families has the units within it. Those of one family are the slices of one scope.
	families [][]*unit
	inner    map[topology.Unit]*unit
	// parts are its pods that are in none of those.
	parts []*part
}

// part is some pods of a demand, given by their places in it.
type part struct {
	*search
	places []int
}

// load is so many pods that fit wherever one of them does.
type load struct {
	*gauge
	pods int
}

// loads has the largest first, once it is complete.
type loads []load

func (l loads) with(g *gauge, pods int) loads {
	if i := slices.IndexFunc(l, func(other load) bool { return other.gauge == g }); i >= 0 {
		l[i].pods += pods
		return l
	}
	return append(l, load{gauge: g, pods: pods})
}

func (l loads) pods() (pods int) {
	for _, one := range l {
		pods += one.pods
	}
	return pods
}

// gauge counts the pods of one shape that a node has room for. It may count too many, and never too few.
type gauge struct {
	*search
	reservations []*Reservation
	// rules are those that a node keeps failing, whatever pods come.
	rules rules
	// alone is set if no two of the pods can share a node.
	alone bool
	share float64
}

func (g *gauge) holds(n *node) int {
	holds := int(min(g.search.holds(n, g.reservations), largestCount))
	switch {
	case holds == 0 || g.rules.objection(n) != "":
		return 0
	case g.alone && (g.hasHostPorts() || n.Labels[corev1.LabelHostname] != ""):
		return 1
	default:
		return holds
	}
}

// largestCount is above the size of any gang, and keeps the sums over all nodes small.
const largestCount = 1 << 17

// gaugeOf gives like pods of several sets one gauge, so that their counts add up.
func (t *nesting) gaugeOf(s *search) *gauge {
	isPlain := func(s *search) bool { return !s.hasAffinity() && !s.hasAntiAffinity() && !s.hasHostPorts() }
	for _, g := range t.gauges {
		alike := g.eligibility == s.eligibility && slices.Equal(g.needs, s.needs)
		if g.Shape == s.Shape || (alike && isPlain(s) && isPlain(g.search) && len(g.rules) == 0) {
			return g
		}
	}
	shunsItself := func(term fwk.AffinityTerm) bool {
		return term.TopologyKey == corev1.LabelHostname && term.Matches(s.Pod, nil)
	}
	g := &gauge{search: s, reservations: t.reservations, rules: portRules(s.Shape), share: t.dominantShare(s)}
	g.alone = s.hasHostPorts() || slices.ContainsFunc(s.info.RequiredAntiAffinityTerms, shunsItself)
	if !s.hasAffinity() {
		g.rules = append(g.rules, t.affinityRules(s.Shape)...)
	}
	t.gauges = append(t.gauges, g)
	return g
}

// unitTree sorts the pods of a trial into units.
func (t *nesting) unitTree() *unit {
	root := &unit{}
	var footing *Footing
	for _, s := range t.searches {
		g := t.gaugeOf(s)
		footing = cmp.Or(footing, s.Footing)
		// Slices that prefer a level which the cluster lacks have nothing to keep to.
		isIdle := func(rule v1alpha1.TopologyRule) bool {
			return rule.SliceSize > 0 && !rule.Required && len(t.ladderOf(rule).Levels) == 0
		}
		rules := slices.DeleteFunc(slices.Clone(s.rules()), isIdle)
		for place := range s.Count {
			u := root
			for _, rule := range rules {
				u = u.innerUnit(topology.UnitOf(rule, s.Members[place]))
				if u.ladder == nil {
					u.ladder = t.ladderOf(rule)
					u.footing = s.Footing
				}
				u.loads = u.loads.with(g, 1)
			}
			u.take(s, place)
		}
	}
	t.addWanted(root, footing.Wanted)
	root.complete()
	return root
}

func (u *unit) innerUnit(key topology.Unit) *unit {
	if u.inner[key] != nil {
		return u.inner[key]
	}
	if u.inner == nil {
		u.inner = map[topology.Unit]*unit{}
	}
	inner := &unit{Unit: key}
	u.inner[key] = inner
	i := slices.IndexFunc(u.families, func(family []*unit) bool { return family[0].Scope == key.Scope })
	if i < 0 {
		u.families = append(u.families, []*unit{inner})
	} else {
		u.families[i] = append(u.families[i], inner)
	}
	return inner
}

func (u *unit) take(s *search, place int) {
	if len(u.parts) == 0 || u.parts[len(u.parts)-1].search != s {
		u.parts = append(u.parts, &part{search: s})
	}
	last := u.parts[len(u.parts)-1]
	last.places = append(last.places, place)
}

func (t *nesting) addWanted(root *unit, wanted []Demand) {
	for _, d := range wanted {
		if !hasTopology(d) {
			continue
		}
		g := t.gaugeOf(t.newSearch(d))
		for _, member := range d.Members {
			u := root
			for _, rule := range d.rules() {
				u = u.inner[topology.UnitOf(rule, member)]
				if u == nil {
					break
				}
				u.wanted = u.wanted.with(g, 1)
			}
		}
	}
}

// awaitsMore reports whether the unit, or any within it, has members that may come later.
func (u *unit) awaitsMore() bool {
	return u.wanted != nil || slices.ContainsFunc(slices.Concat(u.families...), (*unit).awaitsMore)
}

// complete puts the hardest first: what is required, and then what is large.
func (u *unit) complete() {
	largestFirst := func(a, b load) int { return cmp.Compare(b.size(), a.size()) }
	slices.SortStableFunc(u.loads, largestFirst)
	slices.SortStableFunc(u.wanted, largestFirst)
	if u.wanted.pods() <= u.loads.pods() {
		u.wanted = nil
	}
	for _, family := range u.families {
		slices.SortFunc(family, func(a, b *unit) int { return cmp.Compare(a.Slice, b.Slice) })
		for _, inner := range family {
			inner.complete()
		}
	}
	slices.SortStableFunc(u.families, func(a, b []*unit) int {
		return cmp.Or(falseLast(!a[0].ladder.Open, !b[0].ladder.Open), largestFirst(a[0].loads[0], b[0].loads[0]))
	})
}

func (l load) size() float64 { return l.share * float64(l.pods) }

// couldHold judges by counts and sums, which only rule nodes out. A trial decides.
func (t *nesting) couldHold(nodes []*node, all loads) bool {
	needed := t.newVector()
	for _, l := range all {
		holds := 0
		for _, n := range nodes {
			holds += l.holds(n)
			if holds >= l.pods {
				break
			}
		}
		if holds < l.pods {
			return false
		}
		needed.add(l.needs, int64(l.pods))
	}
	if len(all) == 1 {
		return true
	}
	free := t.newVector()
	for _, n := range nodes {
		free.addPositive(n.free)
	}
	return free.covers(needed)
}
