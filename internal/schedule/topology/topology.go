// Package topology knows which nodes are close on the network, from their labels and from Volcano's HyperNodes.
// It also reads the rules by which jobs ask to be close.
package topology

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
)

// Map is the levels of some nodes. It works each out when it is first needed.
type Map struct {
	// catalog has the HyperNodes, and may be nil.
	catalog  plan.View
	nodes    []*corev1.Node
	carried  map[string]bool
	labelled map[string]*Level
	// hyper is nil until the HyperNodes have been read.
	hyper *hyperNodes
}

// NewMap knows each node by its position in the list.
func NewMap(catalog plan.View, nodes []*corev1.Node) *Map {
	return &Map{catalog: catalog, nodes: nodes, carried: map[string]bool{}, labelled: map[string]*Level{}}
}

// Domain is the number of a domain within its level.
type Domain int32

// None is the domain of a node that a level leaves out.
const None Domain = -1

// Level is all domains of one size.
type Level struct {
	// Name is a node label, or a tier such as "tier 1".
	Name string
	// Of has each node's domain, by position.
	Of []Domain
	// Domains has their names, in order. So neighbours in a wider domain mostly follow each other.
	Domains []string
}

// newLevel takes the name of each node's domain, or "".
func newLevel(name string, names []string) *Level {
	numbers := map[string]Domain{"": None}
	level := &Level{Name: name, Of: make([]Domain, len(names))}
	for _, domain := range names {
		if _, known := numbers[domain]; !known {
			numbers[domain] = None
			level.Domains = append(level.Domains, domain)
		}
	}
	slices.Sort(level.Domains)
	for i, domain := range level.Domains {
		numbers[domain] = Domain(i)
	}
	for i, domain := range names {
		level.Of[i] = numbers[domain]
	}
	return level
}

// ShortName is the name of a domain without those of the wider ones.
func ShortName(name string) string { return name[strings.LastIndex(name, "/")+1:] }

// Racks returns the level whose domains other work should leave whole, or nil. It takes the RackLabelOf some node.
func (m *Map) Racks(label string) *Level {
	if tiers := m.hyperNodes().tiers; len(tiers) > 0 && hasDomains(tiers[0].Level) {
		return tiers[0].Level
	}
	if label == "" {
		return nil
	}
	return m.byLabel(label)
}
