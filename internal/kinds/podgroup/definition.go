package podgroup

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
)

// Definition describes PodGroups to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "podgroups",
	Title:    "PodGroups",
	Resource: plan.PodGroups.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{Kind{}}
	},
	NeedsGangs:              true,
	Exclusive:               true,
	ReplacesQueueController: true,
	Rights: []rbacv1.PolicyRule{
		// A PodGroup has no status subresource. Muster creates and deletes only implicit groups.
		kind.Allow(plan.PodGroups.Resource, "create", "patch", "delete"),
		kind.Allow(plan.Pods.Resource, "patch", "delete"),
		kind.AllowSubresource(plan.Pods.Resource, "status", "patch"),
	},
	Group: shown,
}
