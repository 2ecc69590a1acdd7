package topology

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
)

// Ladder is the levels that one rule goes by.
type Ladder struct {
	// Levels has the closest first. Members look for one domain in those from First up to End.
	Levels     []*Level
	First, End int
	// Open is set if they may spread over several domains when no single one will do.
	Open bool
	// Noun completes "in one …".
	Noun string
	// Obstacle is set if the rule is required, and no node is in any of its domains.
	Obstacle string
	// OfHyperNodes is set if the levels are made by those.
	OfHyperNodes bool
}

// Steps returns the levels in which members look for one domain.
func (l *Ladder) Steps() []*Level { return l.Levels[l.First:l.End] }

// LadderOf takes a tier's name that no HyperNode has for a node label, as Volcano names the tiers that it derives.
func (m *Map) LadderOf(rule v1alpha1.TopologyRule) *Ladder {
	if rule.Label != "" {
		return m.ladderOfLabel(rule.Label, rule.Required)
	}
	if !rule.Required || (rule.Tier == nil && rule.TierName == "") {
		tiers := m.tiers()
		return &Ladder{Levels: levelsOf(tiers), End: len(tiers), Open: true}
	}
	if !m.readsHyperNodes() {
		return &Ladder{Obstacle: "has a hard network topology, and the controller cannot list HyperNodes"}
	}
	if rule.Tier != nil {
		return m.ladderUpTo(int(*rule.Tier))
	}
	for _, t := range slices.Backward(m.hyperNodes().tiers) {
		if slices.Contains(t.names, rule.TierName) {
			return m.ladderUpTo(t.number)
		}
	}
	ladder := m.ladderOfLabel(rule.TierName, true)
	if ladder.Obstacle != "" {
		const format = "needs the tier %q, which is neither the tierName of a HyperNode nor a label of any node"
		ladder.Obstacle = fmt.Sprintf(format, rule.TierName)
	}
	return ladder
}

func (m *Map) ladderOfLabel(key string, required bool) *Ladder {
	closer := m.closerThan(key)
	wider := widerThan(key)
	if key == corev1.LabelHostname {
		closer = nil
		wider = slices.Concat(m.fabric(), geography)
	}
	l := &Ladder{Levels: m.levelsOf(closer), Open: !required, Noun: key}
	l.First = len(l.Levels)
	l.Levels = append(l.Levels, m.levelsOf([]string{key})...)
	l.End = len(l.Levels)
	l.Levels = append(l.Levels, m.levelsOf(wider)...)
	if !required {
		l.End = len(l.Levels)
	} else if !m.carries(key) {
		l.Obstacle = "needs one domain of the label " + key + ", which no node has"
	}
	return l
}

func (m *Map) ladderUpTo(limit int) *Ladder {
	tiers := m.tiers()
	l := &Ladder{Levels: levelsOf(tiers), OfHyperNodes: len(tiers) > 0 && !m.tiersAreLabels()}
	for l.End < len(tiers) && tiers[l.End].number <= limit {
		l.End++
	}
	// Above the highest tier is the whole cluster.
	l.Open = slices.ContainsFunc(l.Levels, hasDomains) && limit > tiers[len(tiers)-1].number
	switch {
	case len(tiers) == 0:
		const format = "needs one domain of tier %d, and the cluster has neither HyperNodes nor labels for its network"
		l.Obstacle = fmt.Sprintf(format, limit)
	case !l.Open && !slices.ContainsFunc(l.Steps(), hasDomains):
		l.Obstacle = fmt.Sprintf("needs one domain of tier %d or below, and no node is in any", limit)
	case l.OfHyperNodes:
		l.Noun = fmt.Sprint("HyperNode of tier ", limit)
	default:
		l.Noun = l.Levels[l.End-1].Name
	}
	return l
}

func hasDomains(level *Level) bool { return len(level.Domains) > 0 }

// tiersAreLabels stays true beside HyperNodes that are broken or empty, or one such would take all tiers away.
func (m *Map) tiersAreLabels() bool {
	return m.fabric() != nil && !slices.ContainsFunc(levelsOf(m.hyperNodes().tiers), hasDomains)
}

// tiers are those of the HyperNodes, or else the labels of the cluster's fabric, counted from 1.
func (m *Map) tiers() (tiers []tier) {
	if !m.tiersAreLabels() {
		return m.hyperNodes().tiers
	}
	isMachine := func(key string) bool { return key == machineLabel }
	keys := slices.DeleteFunc(slices.Concat(m.fabric(), geography), isMachine)
	for i, level := range m.levelsOf(keys) {
		tiers = append(tiers, tier{Level: level, number: i + 1})
	}
	return tiers
}

func levelsOf(tiers []tier) (levels []*Level) {
	for _, t := range tiers {
		levels = append(levels, t.Level)
	}
	return levels
}
