package topology

import (
	"cmp"
	"math"
	"slices"

	"muster.dev/muster/api/v1alpha1"
)

// WholeJob is the scope of a rule for all pods of a job.
const WholeJob = "job"

// OfTiers converts Volcano's networkTopology. One that is hard and has no limit constrains nothing.
func OfTiers(scope string, soft bool, highestTier *int, highestTierName string) v1alpha1.TopologyRule {
	rule := v1alpha1.TopologyRule{Scope: scope}
	switch {
	case soft:
		return rule
	case highestTier != nil:
		rule.Tier = new(int32(min(max(0, *highestTier), math.MaxInt32)))
	default:
		rule.TierName = highestTierName
	}
	rule.Required = rule.Tier != nil || rule.TierName != ""
	return rule
}

// WidestFirst orders the rules of a set so that the members of each lie within those of the one before.
func WidestFirst(rules []v1alpha1.TopologyRule) []v1alpha1.TopologyRule {
	width := func(rule v1alpha1.TopologyRule) int32 { return cmp.Or(rule.SliceSize, math.MaxInt32) }
	slices.SortStableFunc(rules, func(a, b v1alpha1.TopologyRule) int { return cmp.Compare(width(b), width(a)) })
	return rules
}

// AnyRequired reports whether some rule is hard.
func AnyRequired(rules []v1alpha1.TopologyRule) bool {
	return slices.ContainsFunc(rules, func(rule v1alpha1.TopologyRule) bool { return rule.Required })
}

// Unit is members that share a domain: one slice of a scope.
type Unit struct {
	Scope string
	Slice int
}

// UnitOf returns that of a member under a rule.
func UnitOf(rule v1alpha1.TopologyRule, member int) Unit {
	if rule.SliceSize <= 0 {
		return Unit{Scope: rule.Scope}
	}
	return Unit{Scope: rule.Scope, Slice: member / int(rule.SliceSize)}
}

// Anchored adds the anchors of a pod that runs outside its job's gang, and would be a member with these rules.
func Anchored(anchors []v1alpha1.Anchor, rules []v1alpha1.TopologyRule, member int, node string) []v1alpha1.Anchor {
	for _, rule := range rules {
		unit := UnitOf(rule, member)
		anchor := v1alpha1.Anchor{Scope: unit.Scope, Slice: int32(unit.Slice), Node: node}
		if node != "" && !slices.Contains(anchors, anchor) {
			anchors = append(anchors, anchor)
		}
	}
	return anchors
}
