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

	podFlags
	// lasting is set for a cluster that users talk to.
	lasting       bool
	controller    string
	nodes         int
	nodeResources map[string]string
	nodeLabels    map[string]string
	resources     corev1.ResourceList
	trial         trialFlags
}

func newLocalFlags() *localFlags {
	f := &localFlags{set: pflag.NewFlagSet("local", pflag.ContinueOnError)}
	f.addTo(f.set)
	f.set.StringVar(&f.controller, "controller", string(cluster.Muster), "who runs the Jobs: muster, builtin or none")
	f.set.IntVar(&f.nodes, "nodes", 4, "number of nodes")
	const resources = "resources of each node, over cpu=8,memory=32Gi,pods=110"
	f.set.StringToStringVar(&f.nodeResources, "node-resources", nil, resources)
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
	}
	if err := f.parse(); err != nil {
		return err
	}
	if errs := metavalidation.ValidateLabels(f.nodeLabels, field.NewPath("--node-labels")); len(errs) > 0 {
		return exitError{code: exitUsage, cause: errs.ToAggregate()}
	}
	if err := f.parseResources(); err != nil {
		return err
	}
	return f.trial.parse(f.jobController() != cluster.None)
}

func (f *localFlags) parseResources() error {
	f.resources = corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(f.nodeResources)) {
		text := f.nodeResources[name]
		quantity, err := resource.ParseQuantity(text)
		if err != nil || quantity.Sign() < 0 {
			return usageError("--node-resources: %s=%s is not a quantity such as 4 or 16Gi", name, text)
		}
		standard := slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage"}, name) ||
			strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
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
