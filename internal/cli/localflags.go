package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
)

// localFlags describe a local cluster.
type localFlags struct {
	set *pflag.FlagSet

	trust, simulate bool
	simulation      node.Simulation
	controller      string
	nodes           int
	nodeResources   map[string]string
	nodeLabels      map[string]string
	resources       corev1.ResourceList
	trial           trialFlags
}

func newLocalFlags() *localFlags {
	f := &localFlags{set: pflag.NewFlagSet("local", pflag.ContinueOnError)}
	f.set.BoolVar(&f.trust, "trust", false, "run the pods' commands on this machine, with your rights and no isolation")
	f.set.BoolVar(&f.simulate, "simulate", false, "execute nothing: containers end as the two flags below, or pod annotations, say")
	f.set.StringVar(&f.simulation.Duration, "simulate-duration", "", `how long a simulated container runs, such as 5s or forever (default 1s)`)
	f.set.StringVar(&f.simulation.ExitCodes, "simulate-exit-codes", "", `simulated exit codes by attempt, optionally by index, such as "0;3-5=1,1,0" (default 0)`)
	f.set.StringVar(&f.controller, "controller", string(cluster.Muster), "who runs the Jobs: muster, builtin or none")
	f.set.IntVar(&f.nodes, "nodes", 4, "number of nodes")
	f.set.StringToStringVar(&f.nodeResources, "node-resources", nil, "resources of each node, over cpu=8,memory=32Gi,pods=110")
	f.set.StringToStringVar(&f.nodeLabels, "node-labels", nil, "more labels for each node, such as pool=workers")
	f.trial.addTo(f.set)
	return f
}

// changed returns a flag that the user gave and that only a local cluster can honour, if any.
func (f *localFlags) changed() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "trust" {
			name = flag.Name
		}
	})
	return name
}

func (f *localFlags) validate() error {
	switch {
	case !slices.Contains([]cluster.JobController{cluster.Muster, cluster.Builtin, cluster.None}, f.jobController()):
		return usageError("--controller is %q; it must be muster, builtin or none", f.controller)
	case f.nodes < 0 || f.nodes > node.MaxNodes:
		return usageError("--nodes is %d; it must be from 0 to %d", f.nodes, node.MaxNodes)
	case !f.simulate && f.simulation != (node.Simulation{}):
		return usageError("--simulate-duration and --simulate-exit-codes need --simulate")
	}
	if err := f.simulation.Validate(); err != nil {
		return exitError{exitUsage, err}
	}
	if errs := metavalidation.ValidateLabels(f.nodeLabels, field.NewPath("--node-labels")); len(errs) > 0 {
		return exitError{exitUsage, errs.ToAggregate()}
	}
	if err := f.parseResources(); err != nil {
		return err
	}
	return f.trial.validate(f.jobController() != cluster.None)
}

func (f *localFlags) parseResources() error {
	f.resources = corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(f.nodeResources)) {
		quantity, err := resource.ParseQuantity(f.nodeResources[name])
		if err != nil || quantity.Sign() < 0 {
			return usageError("--node-resources: %s=%s is not a quantity such as 4 or 16Gi", name, f.nodeResources[name])
		}
		standard := slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage"}, name) || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
		if len(content.IsLabelKey(name)) > 0 || (!standard && !strings.Contains(name, "/")) {
			return usageError("--node-resources: %q is not a resource such as cpu, memory or nvidia.com/gpu", name)
		}
		f.resources[corev1.ResourceName(name)] = quantity
	}
	return nil
}

func (f *localFlags) jobController() cluster.JobController {
	return cluster.JobController(f.controller)
}

func (f *localFlags) shapes(count int) []node.Shape {
	return node.Shapes(1, count, f.resources, f.nodeLabels)
}

// simulated returns nil if containers really run.
func (f *localFlags) simulated() *node.Simulation {
	if !f.simulate {
		return nil
	}
	return &f.simulation
}

const (
	untrustedProblem = "the pods' commands would run on this machine, with your rights and no isolation"
	untrustedRemedy  = "Read the manifests and pass --trust, or pass --simulate to execute nothing."
)

func (f *localFlags) untrusted() bool { return !f.trust && !f.simulate }
