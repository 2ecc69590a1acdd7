package cronjob

import (
	rbacv1 "k8s.io/api/rbac/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

// CronJobs is the resource.
var CronJobs = plan.Declare[volcano.CronJob](volcano.SchemeGroupVersion.WithKind("CronJob"), "cronjobs").
	Custom(volcano.AddToScheme)

// Definition describes Volcano's CronJobs to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "volcano-cronjobs",
	Title:    "Volcano CronJobs",
	Resource: CronJobs.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{Kind{}}
	},
	Needs:     []*plan.Resource{plan.VolcanoJobs.Resource},
	Exclusive: true,
	Rights: []rbacv1.PolicyRule{
		kind.Allow(CronJobs.Resource, "patch"),
		kind.AllowSubresource(CronJobs.Resource, "status", "update"),
		kind.Allow(plan.VolcanoJobs.Resource, "create", "patch", "delete"),
	},
	Job: &workload.Kind{
		Resource: CronJobs.Resource,
		Names:    []string{"cronvcjob", "cronvcjobs", "cronvj"},
		View:     cronView{},
		Parent:   &workload.Parent{Children: plan.VolcanoJobs.Resource, Of: child.ParentOf, NextRun: nextRun},
		Advice: map[string]string{
			string(missed):      "raise spec.startingDeadlineSeconds, or remove it",
			string(stillActive): "wait for that job or delete it, or choose another spec.concurrencyPolicy",
		},
	},
}
