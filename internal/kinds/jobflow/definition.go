package jobflow

import (
	rbacv1 "k8s.io/api/rbac/v1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

// The resources of the kind.
var (
	Flows = plan.Declare[flow.JobFlow](flow.SchemeGroupVersion.WithKind("JobFlow"), "jobflows").
		Custom(flow.AddToScheme)
	Templates = plan.Declare[flow.JobTemplate](flow.SchemeGroupVersion.WithKind("JobTemplate"), "jobtemplates").
			Custom(flow.AddToScheme)
)

// Definition describes JobFlows and their JobTemplates to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "jobflows",
	Title:    "JobFlows",
	Resource: Flows.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{Kind{}, templateKind{}}
	},
	Needs:     []*plan.Resource{plan.VolcanoJobs.Resource, Templates.Resource},
	Exclusive: true,
	Rights: []rbacv1.PolicyRule{
		kind.Allow(Flows.Resource, "patch"),
		kind.AllowSubresource(Flows.Resource, "status", "update"),
		kind.AllowSubresource(Templates.Resource, "status", "update"),
		kind.Allow(plan.VolcanoJobs.Resource, "create", "patch", "delete"),
	},
	UserRights: []rbacv1.PolicyRule{
		kind.Allow(Templates.Resource, "create", "update", "patch", "delete", "deletecollection"),
	},
	Job: &workload.Kind{
		Resource: Flows.Resource,
		Names:    []string{"jobflow", "jobflows", "jf"},
		View:     flowView{},
		Parent: &workload.Parent{
			Children:  plan.VolcanoJobs.Resource,
			Of:        child.ParentOf,
			Templates: Templates.Resource,
			Steps:     stepsOf,
		},
		Advice: map[string]string{
			string(noTemplate): "create the JobTemplate in the flow's namespace, or correct the name of the step",
			jobDeleted:         "submit the flow again, since no step gets a second job",
		},
	},
}
