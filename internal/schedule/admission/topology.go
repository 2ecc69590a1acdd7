package admission

import (
	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// topologyOf returns nil for a gang without rules.
func topologyOf(g *v1alpha1.Gang) (t *policy.Topology) {
	for _, set := range g.Spec.PodSets {
		if len(set.Topology) == 0 {
			continue
		}
		if t == nil {
			rules := map[string][]v1alpha1.TopologyRule{}
			t = &policy.Topology{Rules: rules, Anchors: g.Spec.Anchors, Domains: g.Status.Domains}
		}
		t.Rules[set.Name] = set.Topology
	}
	return t
}

// topologyErrorOf is the cause of a gang whose rules cannot be read, or differ within a scope.
func topologyErrorOf(r *gang.Roster) policy.Cause {
	if gang.LostItsRules(r.Gang) {
		const message = "has a hard topology, which the cluster's CRD of gangs is too old to store; " +
			"run 'muster install'"
		return policy.Cause{Reason: tracking.InvalidSpec, Message: message}
	}
	first := map[string]v1alpha1.TopologyRule{}
	for _, set := range r.Sets {
		if set.TopologyError != "" {
			return policy.Cause{Reason: tracking.InvalidSpec, Message: set.TopologyError}
		}
		for _, rule := range set.Topology {
			other, known := first[rule.Scope]
			if known && (other.Label != rule.Label || other.Required != rule.Required) {
				message := "its pods of the topology " + rule.Scope + " do not all ask for the same level"
				return policy.Cause{Reason: tracking.InvalidSpec, Message: message}
			}
			first[rule.Scope] = rule
		}
	}
	return policy.Cause{}
}
