package fit

import (
	"slices"
)

// These bound the search for a tight fit of unlike pods. A step is a look at one node for one pod.
const (
	stepsPerTrial   = 20_000
	stepsPerCluster = 5 * stepsPerTrial
	// leastSteps are granted whatever earlier trials have used.
	leastSteps = 1000
)

// backtracking tries the assignments of pods to nodes, depth first, until its steps run out.
type backtracking struct {
	*trial
	// candidates has the nodes with room for each of the ordered searches, the fullest first.
	candidates [][]*node
	// plain is set if resources and eligibility are all that tells nodes apart.
	plain bool
	steps int
}

// backtrack leaves the pods placed if it reports success, and the cluster as it was otherwise.
func (t *trial) backtrack() bool {
	b := &backtracking{
		trial: t,
		steps: min(stepsPerTrial, max(leastSteps, t.stepsLeft)),
		plain: len(t.reservations) == 0,
	}
	allowed := b.steps
	defer func() { t.stepsLeft -= allowed - b.steps }()
	for _, s := range t.hardestFirst() {
		if b.steps <= 0 {
			return false
		}
		s.placed = nil
		b.plain = b.plain && !s.hasAffinity() && !s.hasAntiAffinity() && len(t.rulesFor(s)) == 0
		b.candidates = append(b.candidates, b.candidatesFor(s))
	}
	return b.placeFrom(0)
}

func (b *backtracking) candidatesFor(s *search) (nodes []*node) {
	for n := range b.withRoom(s.needs, false) {
		b.steps--
		if !b.excluded[n] && n.free.covers(s.needs) && s.eligibility.includes(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// placeFrom places the pods of one search and of all that follow it.
func (b *backtracking) placeFrom(level int) bool {
	if level == len(b.ordered) {
		return true
	}
	rules := b.rulesFor(b.ordered[level])
	if len(rules) > 0 {
		// Preparing the rules may look at every node.
		b.steps -= len(b.nodes)
	}
	return b.placeNext(level, rules, b.candidates[level])
}

func (b *backtracking) placeNext(level int, rules rules, candidates []*node) bool {
	s := b.ordered[level]
	if len(s.placed) == s.Count {
		return b.placeFrom(level + 1)
	}
	var tried []*node
	for i, n := range candidates {
		b.steps--
		if b.steps <= 0 {
			return false
		}
		if !b.takes(n, s, rules) || slices.ContainsFunc(tried, func(other *node) bool { return b.alike(n, other) }) {
			continue
		}
		if b.plain {
			tried = append(tried, n)
		}
		// The order of like pods makes no difference, so the next one need not try earlier nodes.
		rest := candidates[i:]
		if s.dependsOnOrder() {
			rest = candidates
		}
		before := b.Checkpoint()
		b.put(n, s, rules)
		if b.placeNext(level, rules, rest) {
			return true
		}
		b.Rollback(before)
		rules.moved(n, -1)
		s.placed = s.placed[:len(s.placed)-1]
	}
	return false
}

// alike reports whether two nodes would take the same pods, so that trying one of them is enough.
func (b *backtracking) alike(n, other *node) bool {
	differs := func(s *search) bool { return s.eligibility.includes(n) != s.eligibility.includes(other) }
	return slices.Equal(n.free, other.free) && !slices.ContainsFunc(b.ordered, differs)
}
