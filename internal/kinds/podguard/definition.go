package podguard

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
)

// Definition describes PodGuards to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "podguards",
	Title:    "PodGuards",
	Resource: plan.PodGuards.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{Kind{}}
	},
	Rights: []rbacv1.PolicyRule{
		kind.AllowSubresource(plan.PodGuards.Resource, "status", "update"),
		kind.Allow(plan.Budgets.Resource, "create", "update", "delete"),
		kind.Allow(plan.Pods.Resource, "create", "patch", "delete"),
		kind.AllowSubresource(plan.Pods.Resource, "status", "patch"),
		kind.AllowSubresource(plan.Pods.Resource, "eviction", "create"),
	},
}
