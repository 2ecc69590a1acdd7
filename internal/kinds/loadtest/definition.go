package loadtest

import (
	rbacv1 "k8s.io/api/rbac/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/kind"
	"muster.dev/muster/internal/kinds/workload"
)

// Definition describes LoadTests to the rest of Muster.
var Definition = &kind.Definition{
	Name:        "loadtests",
	Title:       "LoadTests",
	Resource:    plan.LoadTests.Resource,
	Reconcilers: reconcilersWith(Defaults{}),
	Defaults: &kind.DefaultsFile{
		Usage: "images and pools of LoadTests, in the format of gRPC's controller",
		Parse: func(text []byte) (kind.Reconcilers, error) {
			defaults, err := ParseDefaults(text)
			return reconcilersWith(defaults), err
		},
		Faults: faultsUnder,
	},
	NeedsGangs: true,
	Exclusive:  true,
	Rights: []rbacv1.PolicyRule{
		kind.Allow(plan.LoadTests.Resource, "patch", "delete"),
		kind.AllowSubresource(plan.LoadTests.Resource, "status", "update"),
		kind.Allow(plan.Pods.Resource, "create", "patch", "delete"),
		kind.Allow(plan.ConfigMaps.Resource, "create", "update"),
	},
	Job: &workload.Kind{
		Resource: plan.LoadTests.Resource,
		Names:    []string{"loadtest", "loadtests"},
		View:     testView{},
		Advice: map[string]string{
			"TimeoutErrored": "raise spec.timeoutSeconds",
			"PoolError":      "label nodes for that pool, or name a pool that exists",
		},
		// gRPC's own runner reports them so.
		FailuresAreErrors: true,
	},
}

func reconcilersWith(defaults Defaults) kind.Reconcilers {
	return func(kind.Cluster) []plan.Reconciler {
		return []plan.Reconciler{&Kind{Defaults: defaults}, Leftovers}
	}
}

// faultsUnder finds none under a file that does not parse, with which the controller does not even start.
func faultsUnder(text []byte, job plan.Object) []workload.Problem {
	defaults, err := ParseDefaults(text)
	if err != nil {
		return nil
	}
	test := job.(*grpcv1.LoadTest)
	fault := Validate(test, Components(test, defaults))
	if fault == nil {
		return nil
	}
	return []workload.Problem{{Field: fault.Field, Text: fault.Problem, Effect: workload.Fails}}
}
