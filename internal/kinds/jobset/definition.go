package jobset

import (
	rbacv1 "k8s.io/api/rbac/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

// JobSets is the resource.
var JobSets = plan.Declare[jobset.JobSet](jobset.GroupVersion.WithKind("JobSet"), "jobsets").Custom(jobset.AddToScheme)

// Definition describes JobSets to the rest of Muster.
var Definition = &kind.Definition{
	Name:     "jobsets",
	Title:    "JobSets",
	Resource: JobSets.Resource,
	Reconcilers: func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{Kind{}}
	},
	Host:       Kind{},
	Needs:      []*plan.Resource{plan.Jobs.Resource},
	NeedsGangs: true,
	External:   true,
	Rights:     []rbacv1.PolicyRule{kind.Allow(JobSets.Resource, "patch")},
	Job: &workload.Kind{
		Resource: JobSets.Resource,
		Names:    []string{"jobset", "jobsets"},
		View:     setView{},
		Parent:   &workload.Parent{Children: plan.Jobs.Resource, Of: setOf, Samples: samplesOf},
		Advice: map[string]string{
			string(noJobs):       "check that JobSet's controller runs, and see 'kubectl events' for the set",
			string(foreignJob):   "create the set again, with Muster's spec.managedBy in each template of a Job",
			"ReachedMaxRestarts": "raise spec.failurePolicy.maxRestarts, if another attempt may succeed",
		},
	},
}
