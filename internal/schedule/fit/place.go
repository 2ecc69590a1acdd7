package fit

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
)

// Demand is so many like pods.
type Demand struct {
	Name string
	*Shape
	Count int
	// Members has the pods' numbers within the set of that name, in order. It is needed only with a Footing.
	Members []int
	// Footing is nil unless the gang has rules of topology.
	Footing *Footing
}

// AtLeast reports whether pods fit only where some others do, as far as sizes and nodes show.
func (d Demand) AtLeast(other Demand) bool {
	plain := !NeedsSearch([]Demand{other}) && !d.HasDeviceClaims()
	return plain && d.Count >= other.Count && d.equivalenceKey == other.equivalenceKey && d.Needs.Covers(other.Needs)
}

// Total is what all pods of the demands need.
func Total(demands []Demand) Amounts {
	total := Amounts{}
	for _, d := range demands {
		total.Add(d.Needs, d.Count)
	}
	return total
}

// Least is Total without the devices that the pods may not take, such as those of an alternative.
func Least(demands []Demand) Amounts {
	least := Amounts{}
	for _, d := range demands {
		for _, a := range d.amounts {
			least[a.name] += a.value * int64(d.Count)
		}
	}
	return least
}

// Limits narrow a placement.
type Limits struct {
	Reservations []*Reservation
	// Avoid names nodes that are used only if the others will not do.
	Avoid []string
	// Exclude names nodes that are not used at all.
	Exclude []string
	// Prefer names nodes that are tried alone first.
	Prefer []string
	// Kept is what floated for these very pods when the reservations were made.
	Kept Amounts
}

// Placement has the occupants that were added for each demand.
type Placement [][]*Occupant

// NodeName returns where the occupant is.
func (o *Occupant) NodeName() string { return o.node.Name }

// maxFreshStarts bounds the search for a domain that holds all pods which want to be together.
const maxFreshStarts = 32

var portPlugin = newPlugin(nodeports.New, nil, handle{})

// search is the state of one demand within a trial.
type search struct {
	Demand
	needs vector
	// offered is false if the pods need a resource that no node has.
	offered     bool
	eligibility *eligibility
	placed      []*Occupant
}

func (c *Cluster) newSearch(d Demand) *search {
	needs, offered := c.vectorOf(d.amounts)
	return &search{Demand: d, needs: needs, offered: offered, eligibility: c.eligibilityOf(d.Shape)}
}

// holds is how many of the pods a node has room for, with no regard to their neighbours.
func (s *search) holds(n *node, reservations []*Reservation) int64 {
	holds := n.free.holds(s.needs)
	if holds == 0 || !s.eligibility.includes(n) {
		return 0
	}
	for _, r := range reservations {
		holds = min(holds, r.holds(n, s.needs))
	}
	return holds
}

// trial is the attempts to place some demands together.
type trial struct {
	*Cluster
	// all are in the order of the demands. searches leaves out those that float, and ordered has the hardest first.
	all, searches, ordered []*search
	reservations           []*Reservation
	kept                   Amounts
	excluded               map[*node]bool
	// region has the only nodes to use, in the order in which to fill them. It is nil for all nodes.
	region []*node
}

func (c *Cluster) newTrial(demands []Demand, limits Limits) *trial {
	t := &trial{Cluster: c, reservations: limits.Reservations, kept: limits.Kept}
	for _, d := range demands {
		t.all = append(t.all, c.newSearch(d))
	}
	t.searches = t.all
	if floats := func(s *search) bool { return s.floats }; slices.ContainsFunc(t.all, floats) {
		t.searches = slices.DeleteFunc(slices.Clone(t.all), floats)
	}
	return t
}

// Place finds nodes for all pods of the demands and adds them, or else adds none.
func (c *Cluster) Place(demands []Demand, limits Limits) (placement Placement, fits bool) {
	t := c.newTrial(demands, limits)
	if !t.couldFit() || c.claimObstacle(demands) != "" {
		return nil, false
	}
	place := t.placeWithin
	if slices.ContainsFunc(demands, hasTopology) {
		place = t.placeClose
	}
	if !place(limits) {
		return nil, false
	}
	t.finish()
	for _, s := range t.all {
		placement = append(placement, s.placed)
	}
	return placement, true
}

// CouldFit judges by resources and eligibility alone. It is quick, and true wherever Place would succeed.
func (c *Cluster) CouldFit(demands []Demand, limits Limits) bool {
	return c.newTrial(demands, limits).couldFit()
}

// NeedsSearch reports whether placing the demands can take a look at every node, although they could fit.
func NeedsSearch(demands []Demand) bool {
	return len(demands) > 1 || slices.ContainsFunc(demands, func(d Demand) bool {
		hasClaims := d.hasVolumes() || d.HasDeviceClaims()
		return d.dependsOnOrder() || d.hasAntiAffinity() || d.hasHostPorts() || hasClaims || d.KeepsToDomain()
	})
}

func (t *trial) placeWithin(limits Limits) bool {
	unwanted := slices.Concat(limits.Avoid, limits.Exclude)
	if len(limits.Prefer) > 0 && t.placeOnlyOn(limits.Prefer, unwanted) {
		return true
	}
	if len(limits.Avoid) > 0 && t.placeWithout(unwanted) {
		return true
	}
	return t.placeWithout(limits.Exclude)
}

func (t *trial) placeOnlyOn(names, unwanted []string) bool {
	t.excluded = make(map[*node]bool, len(t.nodes))
	for _, n := range t.nodes {
		t.excluded[n] = true
	}
	for _, name := range names {
		t.excluded[t.byName[name]] = slices.Contains(unwanted, name)
	}
	return t.greedy(false) == nil
}

func (c *Cluster) claimObstacle(demands []Demand) string {
	for _, d := range demands {
		if obstacle := ClaimObstacle(c.catalog, d.Pod); obstacle != "" {
			return obstacle
		}
	}
	return c.DeviceObstacle(demands)
}

func (t *trial) exclude(names []string) {
	t.excluded = map[*node]bool{}
	for _, name := range names {
		t.excluded[t.byName[name]] = true
	}
}

func (t *trial) placeWithout(avoided []string) bool {
	t.exclude(avoided)
	wantsCompany := slices.ContainsFunc(t.searches, func(s *search) bool {
		return s.hasAffinity() || t.sharesDevices(s.Shape)
	})
	for start := range maxFreshStarts {
		// Packing tightly can begin in a domain that is too small for pods which must be together.
		if t.greedy(start >= maxFreshStarts/2) == nil {
			return true
		}
		if !wantsCompany || t.excludeTried() == 0 {
			break
		}
	}
	t.exclude(avoided)
	return len(t.searches) > 1 && t.backtrack()
}

func (t *trial) excludeTried() (added int) {
	before := len(t.excluded)
	for _, s := range t.searches {
		for _, o := range s.placed {
			t.excluded[o.node] = true
		}
	}
	return len(t.excluded) - before
}

// greedy returns the demand at which it got stuck, having rolled everything back, or nil.
func (t *trial) greedy(emptiestFirst bool) (stuck *search) {
	start := t.Checkpoint()
	for _, s := range t.searches {
		s.placed = nil
	}
	for _, s := range t.hardestFirst() {
		t.fill(s, emptiestFirst)
		if len(s.placed) < s.Count {
			t.Rollback(start)
			return s
		}
	}
	return nil
}

// hardestFirst leaves until last the pods that must be near others, which have to be there first.
func (t *trial) hardestFirst() []*search {
	if t.ordered != nil {
		return t.ordered
	}
	t.ordered = slices.Clone(t.searches)
	slices.SortStableFunc(t.ordered, func(a, b *search) int {
		switch {
		case a.hasAffinity() && !b.hasAffinity():
			return 1
		case b.hasAffinity() && !a.hasAffinity():
			return -1
		case t.precedesStage(a) != t.precedesStage(b):
			return falseLast(t.precedesStage(a), t.precedesStage(b))
		case t.choosiness(a.Shape) != t.choosiness(b.Shape):
			return t.choosiness(b.Shape).Compare(t.choosiness(a.Shape))
		case a.eligibility != b.eligibility && a.eligibility.count() != b.eligibility.count():
			return cmp.Compare(a.eligibility.count(), b.eligibility.count())
		default:
			return cmp.Compare(t.dominantShare(b), t.dominantShare(a))
		}
	})
	return t.ordered
}

func (t *trial) dominantShare(s *search) (share float64) {
	for i, need := range s.needs {
		share = max(share, float64(need)/float64(max(1, t.roomiest[i])))
	}
	return share
}

// fill packs one node after the other, for as long as that gets more pods placed.
func (t *trial) fill(s *search, emptiestFirst bool) {
	rules := t.rulesFor(s)
	candidates := t.withRoom(s.needs, emptiestFirst)
	for {
		before := len(s.placed)
		for n := range candidates {
			for len(s.placed) < s.Count && t.takes(n, s, rules) {
				t.put(n, s, rules)
			}
			if len(s.placed) == s.Count {
				return
			}
		}
		if len(s.placed) == before || !s.dependsOnOrder() {
			return
		}
	}
}

// withRoom may also yield nodes of the region that have none.
func (t *trial) withRoom(needs vector, emptiestFirst bool) iter.Seq[*node] {
	if t.region != nil {
		return slices.Values(t.region)
	}
	return t.index.withRoom(needs, emptiestFirst)
}

// rulesFor returns the rules that depend on other pods. They hold until a pod of another shape comes or goes.
func (t *trial) rulesFor(s *search) rules {
	all := slices.Concat(portRules(s.Shape), t.spreadRules(s.Shape), t.affinityRules(s.Shape))
	for _, r := range t.reservations {
		all = append(all, t.reservationRules(r, s.Shape)...)
	}
	return slices.Concat(all, t.volumeRules(s.Shape), t.deviceRules(s.Shape))
}

func portRules(shape *Shape) rules {
	if !shape.hasHostPorts() {
		return nil
	}
	return rules{{says: "using one of its host ports", passes: startCycle(portPlugin, shape.Pod, nil).passes}}
}

func (t *trial) takes(n *node, s *search, rules rules) bool {
	return !t.excluded[n] && s.holds(n, t.reservations) > 0 && rules.objection(n) == ""
}

func (t *trial) put(n *node, s *search, rules rules) {
	s.placed = append(s.placed, t.addWithDevices(s.Shape, n))
	rules.moved(n, 1)
	for _, r := range t.reservations {
		if ceiling, reserved := r.ceilings[n]; reserved {
			ceiling.add(s.needs, -1)
			t.onRollback(func() { ceiling.add(s.needs, 1) })
		}
	}
}

// Admit adds a pod that has no ClaimObstacle if its node can take it, judging by that node alone.
func (c *Cluster) Admit(shape *Shape, nodeName string) bool {
	n := c.byName[nodeName]
	s := c.newSearch(Demand{Shape: shape})
	if n == nil || !s.offered || s.holds(n, nil) == 0 {
		return false
	}
	if slices.Concat(portRules(shape), c.volumeRules(shape), c.deviceRules(shape)).objection(n) != "" {
		return false
	}
	c.addWithDevices(shape, n)
	return true
}
