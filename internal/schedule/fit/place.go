package fit

import (
	"cmp"
	"iter"
	"slices"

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
	// tried are the nodes of earlier attempts.
	barred, tried map[string]bool
}

// search is the state of one demand.
type search struct {
	Demand
	*eligibility
	chosen []string
}

// Place finds nodes for all pods of the demands and adds them, or else adds none and says why.
func (r *Room) Place(demands []Demand, limits Limits) (nodes [][]string, cause string) {
	p := placing{rooms: []*Room{r}, barred: limits.Barred, tried: map[string]bool{}}
	if limits.Later != nil {
		p.rooms = append(p.rooms, limits.Later)
	}
	for _, d := range demands {
		s := r.newSearch(d)
		if s.missingClaim != "" {
			return nil, "needs the claim " + s.missingClaim + ", which does not exist"
		}
		p.demands = append(p.demands, s)
	}
	together := slices.ContainsFunc(demands, func(d Demand) bool { return attracts(d.Pod) })
	for start := range maxFreshStarts {
		p.roomiestFirst = start >= maxFreshStarts/2
		stuck := p.attempt()
		if stuck == nil {
			for _, s := range p.demands {
				nodes = append(nodes, s.chosen)
			}
			return nodes, ""
		}
		if cause == "" {
			cause = cmp.Or(r.PoolShortage(demands), p.explain(stuck))
		}
		before := len(p.tried)
		for _, s := range p.demands {
			for _, name := range s.chosen {
				p.tried[name] = true
			}
		}
		if !together || len(p.tried) == before {
			break
		}
	}
	return nil, cause
}

// Usable returns the nodes that could hold a pod of any of the demands if they were empty.
func (r *Room) Usable(demands []Demand) map[string]bool {
	usable := map[string]bool{}
	for _, d := range demands {
		for _, n := range r.eligibilityOf(d.Pod).eligible {
			usable[n.Name] = usable[n.Name] || n.allocatable.Covers(d.Needs)
		}
	}
	return usable
}

func (r *Room) newSearch(d Demand) *search {
	return &search{Demand: d, eligibility: r.eligibilityOf(d.Pod)}
}

// attempt returns the demand at which it got stuck, having undone everything, or nil.
func (p *placing) attempt() *search {
	var marks []int
	for _, r := range p.rooms {
		marks = append(marks, len(r.added))
	}
	for _, s := range p.demands {
		s.chosen = nil
	}
	for _, s := range slices.SortedStableFunc(slices.Values(p.demands), hardestFirst) {
		if !p.fill(s) {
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
	return cmp.Or(
		cmp.Compare(followsA, followsB),
		cmp.Compare(len(a.eligible), len(b.eligible)),
		cmp.Compare(sizeB, sizeA),
	)
}

// fill packs one node after the other, the fullest first, so that whole nodes stay free.
func (p *placing) fill(s *search) bool {
	candidates := p.rooms[0].tightestFirst(s, p.roomiestFirst)
	for len(s.chosen) < s.Count {
		goal := s.Count
		if mindsNeighbours(s.Pod) {
			// Each pod changes the rules for the next.
			goal = len(s.chosen) + 1
		}
		if !p.fillTo(goal, s, candidates) {
			return false
		}
	}
	return true
}

func (p *placing) fillTo(goal int, s *search, candidates iter.Seq[int]) bool {
	var neighbours []rules
	for _, r := range p.rooms {
		neighbours = append(neighbours, r.neighbourRules(s.Pod))
	}
	for position := range candidates {
		name := p.rooms[0].nodes[position].Name
		for !p.barred[name] && !p.tried[name] && p.takes(position, s.Needs, neighbours) {
			for _, r := range p.rooms {
				r.Add(Occupant{Pod: s.Pod, Node: name, Needs: s.Needs})
			}
			s.chosen = append(s.chosen, name)
			if len(s.chosen) == goal {
				return true
			}
		}
	}
	return false
}

func (p *placing) takes(position int, needs Amounts, neighbours []rules) bool {
	for i, r := range p.rooms {
		if !r.nodes[position].free.Covers(needs) ||
			(len(neighbours[i]) > 0 && neighbours[i].objection(r.infos()[position]) != "") {
			return false
		}
	}
	return true
}
