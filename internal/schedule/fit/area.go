package fit

import (
	"cmp"
	"slices"

	"muster.dev/muster/internal/schedule/topology"
)

// area is a domain or a single node, with how many pods of one size it has room for.
type area struct {
	nodes []*node
	// domain is None for nodes that the area's level leaves out.
	domain topology.Domain
	holds  int
	// used is set if the unit at hand has pods here already.
	used  bool
	parts []*area
}

// survey divides nodes into areas for one size of pod.
type survey struct {
	holds func(*node) int
	used  map[*node]bool
	// granule makes the room of each smallest area a multiple of itself.
	granule int
}

// divide goes through the levels from the last to the first, which is the closest. A nil level is that of single nodes.
func (s survey) divide(nodes []*node, levels []*topology.Level) *area {
	whole := &area{nodes: nodes, domain: topology.None}
	if len(levels) == 0 {
		for _, n := range nodes {
			whole.holds += s.holds(n)
			whole.used = whole.used || s.used[n]
		}
		whole.holds -= whole.holds % max(1, s.granule)
		return whole
	}
	level := levels[len(levels)-1]
	for _, group := range groupedBy(nodes, levels) {
		part := s.divide(group, levels[:len(levels)-1])
		if level != nil {
			part.domain = level.Of[group[0].position]
		}
		whole.parts = append(whole.parts, part)
		whole.holds += part.holds
		whole.used = whole.used || part.used
	}
	return whole
}

// groupedBy goes by the last level. Nodes that it leaves out stay together as far as a closer level has them so.
func groupedBy(nodes []*node, levels []*topology.Level) (groups [][]*node) {
	type place struct {
		level  int
		domain topology.Domain
	}
	placeOf := func(n *node) (p place, found bool) {
		for i, level := range slices.Backward(levels) {
			if level != nil && level.Of[n.position] != topology.None {
				return place{level: i, domain: level.Of[n.position]}, true
			}
		}
		return place{}, false
	}
	numbers := map[place]int{}
	for i, n := range nodes {
		p, found := placeOf(n)
		if !found {
			groups = append(groups, nodes[i:i+1])
			continue
		}
		number, known := numbers[p]
		if !known {
			number = len(groups)
			numbers[p] = number
			groups = append(groups, nil)
		}
		groups[number] = append(groups[number], n)
	}
	return groups
}

// inPackingOrder returns the parts in the order that fills the fewest with so many pods. Those in use come first, then
// the roomiest, and for what remains the tightest that holds it. All others follow, since counts can mislead.
func (a *area) inPackingOrder(pods int) []*area {
	parts := slices.Clone(a.parts)
	slices.SortStableFunc(parts, func(a, b *area) int {
		return cmp.Or(falseLast(a.used, b.used), cmp.Compare(b.holds, a.holds), cmp.Compare(a.domain, b.domain))
	})
	rest := parts
	for len(rest) > 0 && pods > 0 && (rest[0].used || rest[0].holds < pods) {
		pods -= rest[0].holds
		rest = rest[1:]
	}
	enough := 0
	for enough < len(rest) && !rest[enough].used && rest[enough].holds >= max(1, pods) {
		enough++
	}
	slices.SortStableFunc(rest[:enough], func(a, b *area) int { return cmp.Compare(a.holds, b.holds) })
	return parts
}

func falseLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// packed appends the smallest areas, in the order in which so many pods are to fill them.
func (a *area) packed(ordered []*area, pods int) []*area {
	if a.parts == nil {
		return append(ordered, a)
	}
	for _, part := range a.inPackingOrder(pods) {
		ordered = part.packed(ordered, min(pods, part.holds))
		pods = max(0, pods-part.holds)
	}
	return ordered
}

// fewestParts is how many of the parts so many pods fill.
func (a *area) fewestParts(pods int) (parts int) {
	for _, part := range a.inPackingOrder(pods) {
		if pods <= 0 {
			break
		}
		pods -= part.holds
		parts++
	}
	return parts
}
