package volcanojob

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

// Definition describes Volcano Jobs to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "volcano-jobs",
	Title:    "Volcano Jobs",
	Resource: plan.VolcanoJobs.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{Kind{}, Leftovers}
	},
	NeedsGangs:              true,
	Exclusive:               true,
	ReplacesQueueController: true,
	Rights: []rbacv1.PolicyRule{
		kind.Allow(plan.VolcanoJobs.Resource, "patch", "delete"),
		kind.AllowSubresource(plan.VolcanoJobs.Resource, "status", "update"),
		kind.Allow(plan.Commands.Resource, "delete"),
		kind.Allow(plan.Pods.Resource, "create", "patch", "delete"),
		kind.AllowSubresource(plan.Pods.Resource, "status", "patch"),
		kind.Allow(plan.Claims.Resource, "create"),
		// The plugins make these. The Secret of the ssh plugin is never read back.
		kind.Allow(plan.Services.Resource, "create"),
		kind.Allow(plan.ConfigMaps.Resource, "create", "update"),
		kind.Allow(plan.NetworkPolicies.Resource, "create"),
		kind.Allow(plan.Secrets.Resource, "create"),
	},
	UserRights: []rbacv1.PolicyRule{kind.Allow(plan.Commands.Resource, "create", "delete")},
	Job: &workload.Kind{
		Resource: plan.VolcanoJobs.Resource,
		Names:    []string{"vcjob", "vcjobs", "vj"},
		View:     jobView{},
		FailedPodAdvice: "delete the failed pods to run them again; " +
			"the policy {event: PodFailed, action: RestartJob} restarts all by itself",
		EstimateField: "spec.runningEstimate",
	},
}
