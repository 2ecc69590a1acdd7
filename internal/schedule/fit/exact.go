package fit

import "slices"

// PlaceAt is Place for pods whose nodes are given: for each demand, one name for each pod.
func (c *Cluster) PlaceAt(demands []Demand, nodeNames [][]string) (Placement, bool) {
	t := c.newTrial(demands, Limits{})
	if c.claimObstacle(demands) != "" || !t.totalsAllow() || !c.keepsTopology(demands, nodeNames) {
		return nil, false
	}
	start := c.Checkpoint()
	placement := make(Placement, len(demands))
	for _, s := range t.hardestFirst() {
		i := slices.Index(t.all, s)
		placement[i] = t.fillAt(s, nodeNames[i])
		if len(s.placed) < s.Count {
			c.Rollback(start)
			return nil, false
		}
	}
	t.finish()
	for i, s := range t.all {
		if s.floats {
			placement[i] = s.placed
		}
	}
	return placement, true
}

// fillAt goes over the nodes again and again, since a spread may allow one only after another.
func (t *trial) fillAt(s *search, nodeNames []string) []*Occupant {
	rules := t.rulesFor(s)
	occupants := make([]*Occupant, len(nodeNames))
	for before := -1; s.offered && before < len(s.placed); {
		before = len(s.placed)
		for i, name := range nodeNames {
			if n := t.byName[name]; occupants[i] == nil && n != nil && t.takes(n, s, rules) {
				t.put(n, s, rules)
				occupants[i] = s.placed[len(s.placed)-1]
			}
		}
	}
	return occupants
}
