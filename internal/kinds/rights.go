package kinds

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
)

// sharedRights are what the controller writes whichever kinds it runs: events, pods, gangs and queues.
var sharedRights = []rbacv1.PolicyRule{
	{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}},
	kind.Allow(plan.Pods.Resource, "create", "patch", "delete"),
	kind.AllowSubresource(plan.Pods.Resource, "status", "patch"),
	kind.Allow(plan.Gangs.Resource, "create", "update", "patch", "delete"),
	kind.AllowSubresource(plan.Gangs.Resource, "status", "update", "patch"),
	kind.Allow(plan.Queues.Resource, "create", "patch"),
	kind.AllowSubresource(plan.Queues.Resource, "status", "update"),
	kind.Allow(plan.Commands.Resource, "delete"),
}

// ControllerRights returns the rules of the controller's ClusterRole.
func (s Set) ControllerRights() []rbacv1.PolicyRule {
	rules := slices.Concat(readRights(s.Watched()), sharedRights)
	for _, definition := range s {
		rules = append(rules, definition.Rights...)
		// An owner reference that blocks the deletion of the owner needs this right.
		rules = append(rules, kind.AllowSubresource(definition.Resource, "finalizers", "update"))
	}
	// A label on each CRD tells whether it is Muster's or another project's.
	readCRDs := rbacv1.PolicyRule{
		APIGroups: []string{"apiextensions.k8s.io"},
		Resources: []string{"customresourcedefinitions"},
		Verbs:     []string{"get"},
	}
	for _, resource := range s.Custom() {
		readCRDs.ResourceNames = append(readCRDs.ResourceNames, resource.GroupResource().String())
	}
	return append(merged(rules), readCRDs)
}

// ViewRights returns what Muster adds to the stock ClusterRole "view".
func (s Set) ViewRights() []rbacv1.PolicyRule {
	// The commands need priorities to show the order of a queue.
	return merged(append(readRights(s.Custom()), kind.Allow(plan.PriorityClasses.Resource, "list")))
}

// EditRights returns what Muster adds to the stock ClusterRole "edit". Users may write no Gang, queue or status,
// so they cannot forge a placement.
func (s Set) EditRights() (rules []rbacv1.PolicyRule) {
	write := []string{"create", "update", "patch", "delete", "deletecollection"}
	for _, definition := range s {
		if definition.Resource.IsCustom() && !definition.External {
			rules = append(rules, kind.Allow(definition.Resource, write...))
		}
		rules = append(rules, definition.UserRights...)
	}
	return merged(rules)
}

func readRights(resources []*plan.Resource) (rules []rbacv1.PolicyRule) {
	for _, resource := range resources {
		rules = append(rules, kind.Allow(resource, "get", "list", "watch"))
	}
	return rules
}

// merged joins the rules for each resource into one. Each rule must name one group and one resource.
func merged(rules []rbacv1.PolicyRule) (result []rbacv1.PolicyRule) {
	byResource := func(a, b rbacv1.PolicyRule) int {
		return cmp.Or(slices.Compare(a.APIGroups, b.APIGroups), slices.Compare(a.Resources, b.Resources))
	}
	for _, rule := range slices.SortedStableFunc(slices.Values(rules), byResource) {
		if len(result) == 0 || byResource(result[len(result)-1], rule) != 0 {
			result = append(result, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: rule.Resources})
		}
		last := &result[len(result)-1]
		for _, verb := range rule.Verbs {
			if !slices.Contains(last.Verbs, verb) {
				last.Verbs = append(last.Verbs, verb)
			}
		}
	}
	return result
}
