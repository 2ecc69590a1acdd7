package batchjob

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

// Definition describes batch/v1 Jobs to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "jobs",
	Title:    "Jobs",
	Resource: plan.Jobs.Resource,
	Reconcilers: func(cluster kind.Cluster) []plan.Reconciler {
		jobs := Kind{
			Gangs:         cluster.Gangs,
			BesideVolcano: cluster.BesideVolcano,
			MaxBackOff:    cluster.MaxBackOff,
			Host:          cluster.Host,
		}
		return []plan.Reconciler{jobs, Leftovers}
	},
	Rights: []rbacv1.PolicyRule{
		kind.AllowSubresource(plan.Jobs.Resource, "status", "update"),
		kind.Allow(plan.Pods.Resource, "create", "patch", "delete"),
		kind.AllowSubresource(plan.Pods.Resource, "status", "patch"),
	},
	Job: &workload.Kind{
		Resource: plan.Jobs.Resource,
		Names:    []string{"job", "jobs"},
		View:     jobView{},
		Advice:   map[string]string{"DeadlineExceeded": "raise spec.activeDeadlineSeconds"},

		ManagedBy:     ManagedBy,
		EstimateField: "spec.activeDeadlineSeconds",
	},
}
