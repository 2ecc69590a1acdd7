package topology

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	volcano "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

// longestPattern bounds the work for each node.
const longestPattern = 1024

// hyperNodes is what the HyperNodes make of the nodes. A broken one is no domain, and the others stay as they are.
type hyperNodes struct {
	// tiers has the lowest first.
	tiers []tier
	// faults has what is wrong with each broken one, by its name.
	faults map[string]string
	// members has the positions of each one's nodes, in order.
	members map[string][]int
}

type tier struct {
	*Level
	number int
	names  []string
}

func (m *Map) readsHyperNodes() bool {
	return m.catalog != nil && m.catalog.Listed(plan.HyperNodes.Resource)
}

func (m *Map) hyperNodes() *hyperNodes {
	if m.hyper != nil {
		return m.hyper
	}
	m.hyper = &hyperNodes{faults: map[string]string{}, members: map[string][]int{}}
	if !m.readsHyperNodes() {
		return m.hyper
	}
	r := &resolver{Map: m, all: map[string]*volcano.HyperNode{}}
	byTier := map[int][]*volcano.HyperNode{}
	for _, h := range plan.HyperNodes.All(m.catalog) {
		r.all[h.Name] = h
		byTier[h.Spec.Tier] = append(byTier[h.Spec.Tier], h)
	}
	for _, number := range slices.Sorted(maps.Keys(byTier)) {
		m.hyper.tiers = append(m.hyper.tiers, r.resolveTier(number, byTier[number]))
	}
	return m.hyper
}

// Fault is a HyperNode that is not used, and why.
type Fault struct{ HyperNode, Cause string }

func (f Fault) String() string {
	return "the HyperNode " + f.HyperNode + " is not used, because " + f.Cause
}

// Faults returns the broken HyperNodes, by name.
func (m *Map) Faults() (faults []Fault) {
	causes := m.hyperNodes().faults
	for _, name := range slices.Sorted(maps.Keys(causes)) {
		faults = append(faults, Fault{HyperNode: name, Cause: causes[name]})
	}
	return faults
}

// OutsideHyperNodes returns the nodes that are in none which is used.
func (m *Map) OutsideHyperNodes() (outside []*corev1.Node) {
	for i, n := range m.nodes {
		if !slices.ContainsFunc(m.hyperNodes().tiers, func(t tier) bool { return t.Of[i] != None }) {
			outside = append(outside, n)
		}
	}
	return outside
}

// resolver finds the nodes of HyperNodes, from the lowest tier up.
type resolver struct {
	*Map
	all map[string]*volcano.HyperNode
	// These are built when first needed. They spare each member a look at all nodes.
	byName  map[string]int
	byValue map[string]map[string][]int
}

func (r *resolver) resolveTier(number int, peers []*volcano.HyperNode) tier {
	t := tier{number: number}
	owners := make([]string, len(r.nodes))
	for _, h := range peers {
		if h.Spec.TierName != "" && !slices.Contains(t.names, h.Spec.TierName) {
			t.names = append(t.names, h.Spec.TierName)
		}
		positions, err := r.nodesOf(h)
		if err != nil {
			r.hyper.faults[h.Name] = err.Error()
		}
		r.hyper.members[h.Name] = positions
		for _, position := range positions {
			r.noteOverlap(h.Name, owners[position], position)
			owners[position] = h.Name
		}
	}
	for i, owner := range owners {
		if r.hyper.faults[owner] != "" {
			owners[i] = ""
		}
	}
	t.Level = newLevel(fmt.Sprint("tier ", number), owners)
	return t
}

// noteOverlap takes an earlier owner that may be "". Nobody can tell which of the two is right.
func (r *resolver) noteOverlap(name, earlier string, position int) {
	if earlier == "" || r.hyper.faults[name] != "" && r.hyper.faults[earlier] != "" {
		return
	}
	const format = "it shares the node %s with %s, which is of the same tier"
	r.hyper.faults[name] = fmt.Sprintf(format, r.nodes[position].Name, earlier)
	r.hyper.faults[earlier] = fmt.Sprintf(format, r.nodes[position].Name, name)
}

func (r *resolver) nodesOf(h *volcano.HyperNode) (positions []int, err error) {
	if cause := plan.Unreadable(h); cause != "" {
		return nil, errors.New(cause)
	}
	for i, member := range h.Spec.Members {
		find := r.selectNodes
		if member.Type == volcano.MemberTypeHyperNode {
			find = func(selector volcano.MemberSelector) ([]int, error) { return r.nodesOfChild(h, selector) }
		}
		more, err := find(member.Selector)
		if err != nil {
			return nil, fmt.Errorf("spec.members[%d] %w", i, err)
		}
		positions = append(positions, more...)
	}
	slices.Sort(positions)
	return slices.Compact(positions), nil
}

// nodesOfChild rules out cycles, since each has a step that does not go down.
func (r *resolver) nodesOfChild(parent *volcano.HyperNode, selector volcano.MemberSelector) ([]int, error) {
	if selector.ExactMatch == nil {
		return nil, errors.New("must name a HyperNode by exactMatch")
	}
	name := selector.ExactMatch.Name
	if child := r.all[name]; child != nil && child.Spec.Tier >= parent.Spec.Tier {
		return nil, fmt.Errorf("is %s, whose tier %d is not below its own", name, child.Spec.Tier)
	}
	return r.hyper.members[name], nil
}

func (r *resolver) selectNodes(selector volcano.MemberSelector) ([]int, error) {
	switch {
	case selector.ExactMatch != nil:
		return r.named(selector.ExactMatch.Name), nil
	case selector.RegexMatch != nil:
		return r.matching(selector.RegexMatch.Pattern)
	case selector.LabelMatch != nil:
		return r.labelledWith(selector.LabelMatch)
	default:
		return nil, errors.New("has no selector")
	}
}

func (r *resolver) named(name string) []int {
	if r.byName == nil {
		r.byName = make(map[string]int, len(r.nodes))
		for i, n := range r.nodes {
			r.byName[n.Name] = i
		}
	}
	if position, exists := r.byName[name]; exists {
		return []int{position}
	}
	return nil
}

func (r *resolver) matching(pattern string) (positions []int, err error) {
	if len(pattern) > longestPattern {
		return nil, fmt.Errorf("has a pattern of over %d characters", longestPattern)
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("has a bad pattern: %w", err)
	}
	literal, _ := compiled.LiteralPrefix()
	for i, n := range r.nodes {
		if strings.Contains(n.Name, literal) && compiled.MatchString(n.Name) {
			positions = append(positions, i)
		}
	}
	return positions, nil
}

func (r *resolver) labelledWith(spec *metav1.LabelSelector) (positions []int, err error) {
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil {
		return nil, fmt.Errorf("has a bad label selector: %w", err)
	}
	// Volcano matches no node with an empty selector.
	if selector.Empty() {
		return nil, nil
	}
	var key string
	for required := range spec.MatchLabels {
		key = max(key, required)
	}
	for _, i := range r.withValue(key, spec.MatchLabels[key]) {
		if selector.Matches(labels.Set(r.nodes[i].Labels)) {
			positions = append(positions, i)
		}
	}
	return positions, nil
}

// withValue returns all nodes for an empty key and value.
func (r *resolver) withValue(key, value string) []int {
	if r.byValue == nil {
		r.byValue = map[string]map[string][]int{}
	}
	if r.byValue[key] == nil {
		filed := map[string][]int{}
		for i, n := range r.nodes {
			filed[n.Labels[key]] = append(filed[n.Labels[key]], i)
		}
		r.byValue[key] = filed
	}
	return r.byValue[key][value]
}
