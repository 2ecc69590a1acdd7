package room

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Demand is so many like pods.
type Demand struct {
	Name  string
	Pod   *corev1.Pod
	Needs Amounts
	Count int
}

// Limits narrow a placement.
type Limits struct {
	// Later is the same nodes at another time, at which the pods must fit too.
	Later *Room
	// Barred nodes are not used.
	Barred map[string]bool
}

// maxFreshStarts bounds the search for a domain that holds all pods which want to be together.
const maxFreshStarts = 32

// placing is one attempt to place demands.
type placing struct {
	rooms   []*Room
	demands []*search
	// roomiestFirst is for when packing tightly has failed pods that want to be together.
	roomiestFirst bool
}

// search is the state of one demand.
type search struct {
	Demand
	// eligible are the nodes that pass the rules which no placement changes.
	eligible []*node
	// objections counts the other nodes, by what the rule says.
	objections map[string]int
	chosen     []string
}

// Place finds nodes for all pods of the demands and adds them, or else adds none and says why.
func (r *Room) Place(demands []Demand, limits Limits) (nodes [][]string, cause string) {
	p := placing{rooms: []*Room{r}}
	if limits.Later != nil {
		p.rooms = append(p.rooms, limits.Later)
	}
	for _, d := range demands {
		s, missing := r.newSearch(d)
		if missing != "" {
			return nil, "needs the claim " + missing + ", which does not exist"
		}
		p.demands = append(p.demands, s)
	}
	barred := map[string]bool{}
	maps.Copy(barred, limits.Barred)
	together := slices.ContainsFunc(demands, func(d Demand) bool { return attracts(d.Pod) })
	for start := range maxFreshStarts {
		p.roomiestFirst = start >= maxFreshStarts/2
		stuck := p.attempt(barred)
		if stuck == nil {
			for _, s := range p.demands {
				nodes = append(nodes, s.chosen)
			}
			return nodes, ""
		}
		if cause == "" {
			cause = cmp.Or(r.PoolShortage(demands), p.explain(stuck))
		}
		before := len(barred)
		for _, s := range p.demands {
			for _, name := range s.chosen {
				barred[name] = true
			}
		}
		if !together || len(barred) == before {
			break
		}
	}
	return nil, cause
}

// Usable returns the nodes that could hold a pod of any of the demands if they were empty.
func (r *Room) Usable(demands []Demand) map[string]bool {
	usable := map[string]bool{}
	for _, d := range demands {
		s, _ := r.newSearch(d)
		for _, n := range s.eligible {
			usable[n.Name] = usable[n.Name] || n.allocatable.Covers(d.Needs)
		}
	}
	return usable
}

func (r *Room) newSearch(d Demand) (s *search, missingClaim string) {
	volumes, missing := volumeRule(r.view, d.Pod)
	s, fixed := &search{Demand: d, objections: map[string]int{}}, append(nodeRules(d.Pod), volumes)
	for _, n := range r.nodes {
		if objection := fixed.objection(n.info()); objection != "" {
			s.objections[objection]++
		} else {
			s.eligible = append(s.eligible, n)
		}
	}
	return s, missing
}

// attempt returns the demand at which it got stuck, having undone everything, or nil.
func (p *placing) attempt(barred map[string]bool) *search {
	var marks []int
	for _, r := range p.rooms {
		marks = append(marks, len(r.added))
	}
	for _, s := range p.demands {
		s.chosen = nil
	}
	for _, s := range slices.SortedStableFunc(slices.Values(p.demands), hardestFirst) {
		if !p.fill(s, barred) {
			for i, r := range p.rooms {
				r.undo(marks[i])
			}
			return s
		}
	}
	return nil
}

// hardestFirst leaves until last the pods that must be near others, which have to be there first.
func hardestFirst(a, b *search) int {
	rank := func(s *search) (follows int, size float64) {
		if attracts(s.Pod) {
			follows = 1
		}
		for _, n := range s.eligible[:min(1, len(s.eligible))] {
			for name, amount := range s.Needs {
				size = max(size, float64(amount)/float64(max(1, n.allocatable[name])))
			}
		}
		return follows, size
	}
	followsA, sizeA := rank(a)
	followsB, sizeB := rank(b)
	return cmp.Or(cmp.Compare(followsA, followsB), cmp.Compare(len(a.eligible), len(b.eligible)), cmp.Compare(sizeB, sizeA))
}

// fill packs one node after the other, the fullest first, so that whole nodes stay free.
func (p *placing) fill(s *search, barred map[string]bool) bool {
	candidates := tightestFirst(s, barred)
	if p.roomiestFirst {
		slices.Reverse(candidates)
	}
	changing := attracts(s.Pod) || repels(s.Pod) || spreads(s.Pod)
	var neighbours []rules
	for len(s.chosen) < s.Count {
		if neighbours == nil || changing {
			neighbours = nil
			for _, r := range p.rooms {
				neighbours = append(neighbours, r.neighbourRules(s.Pod))
			}
		}
		i := slices.IndexFunc(candidates, func(n *node) bool { return p.takes(n.position, s.Needs, neighbours) })
		if i < 0 {
			return false
		}
		s.chosen = append(s.chosen, candidates[i].Name)
		for _, r := range p.rooms {
			r.Add(Occupant{Pod: s.Pod, Node: candidates[i].Name, Needs: s.Needs})
		}
		if !changing {
			candidates = candidates[i:]
		}
	}
	return true
}

func (p *placing) takes(position int, needs Amounts, neighbours []rules) bool {
	for i, r := range p.rooms {
		if !r.nodes[position].free.Covers(needs) || (len(neighbours[i]) > 0 && neighbours[i].objection(r.infos()[position]) != "") {
			return false
		}
	}
	return true
}

func tightestFirst(s *search, barred map[string]bool) []*node {
	type ranked struct {
		*node
		// strands is 1 if the node has a device that the pod would leave short of CPU and memory.
		strands int
		// holds is how many such pods the node has room for.
		holds int64
	}
	var list []ranked
	for _, n := range s.eligible {
		r := ranked{node: n, holds: largest}
		for name, amount := range s.Needs {
			r.holds = min(r.holds, n.free[name]/max(1, amount))
		}
		for name, amount := range n.free {
			if amount > 0 && s.Needs[name] == 0 && strings.Contains(string(name), "/") {
				r.strands = 1
			}
		}
		if r.holds > 0 && !barred[n.Name] {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.strands, b.strands), cmp.Compare(a.holds, b.holds), cmp.Compare(a.position, b.position))
	})
	nodes := make([]*node, len(list))
	for i, r := range list {
		nodes[i] = r.node
	}
	return nodes
}
