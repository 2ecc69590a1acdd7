package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/schedule/topology"
)

// maxAutoscaled keeps a round of the local autoscaler short.
const maxAutoscaled = 256

// nodeFlags describe the nodes of a local cluster.
type nodeFlags struct {
	nodes         int
	nodeResources map[string]string
	nodeLabels    map[string]string
	poolTexts     []string
	rackSize      int
	rackLabel     string
	autoscale     int

	countFlag *pflag.Flag
	resources corev1.ResourceList
	pools     []pool
}

// pool is so many like nodes.
type pool struct {
	nodes     int
	resources corev1.ResourceList
	labels    map[string]string
}

func (f *nodeFlags) addNodeFlagsTo(set *pflag.FlagSet) {
	set.IntVar(&f.nodes, "nodes", 4, "number of plain nodes; none by default with a pool, a Node or --autoscale")
	f.countFlag = set.Lookup("nodes")
	const resources = "resources of each node, over cpu=8,memory=32Gi,pods=110"
	set.StringToStringVar(&f.nodeResources, "node-resources", nil, resources)
	set.StringToStringVar(&f.nodeLabels, "node-labels", nil, "more labels for each node, such as pool=workers")
	const pools = "add a pool of nodes, as NAME=COUNT and their resources, such as gpu=8,nvidia.com/gpu=4 (repeatable)"
	set.StringArrayVar(&f.poolTexts, "pool", nil, pools)
	set.IntVar(&f.rackSize, "rack-size", 0, "put each run of so many nodes of a pool in a rack")
	set.StringVar(&f.rackLabel, "rack-label", topology.RackLabel, "the node label that names those racks")
	set.IntVar(&f.autoscale, "autoscale", 0, "imitate a node autoscaler, which may add so many nodes for any queue")
}

func (f *nodeFlags) parseNodes() (err error) {
	switch {
	case f.nodes < 0 || f.nodes > node.MaxNodes:
		return usageError("--nodes is %d; it must be from 0 to %d", f.nodes, node.MaxNodes)
	case f.autoscale < 0 || f.autoscale > maxAutoscaled:
		return usageError("--autoscale is %d; it must be from 0 to %d", f.autoscale, maxAutoscaled)
	case f.rackSize < 0:
		return usageError("--rack-size is %d; it must be a number of nodes", f.rackSize)
	case len(content.IsLabelKey(f.rackLabel)) > 0:
		return usageError("--rack-label: %q is not the key of a label, such as example.com/rack", f.rackLabel)
	case f.rackLabel != topology.RackLabel && f.rackSize == 0:
		return usageError("--rack-label needs --rack-size")
	}
	if errs := metavalidation.ValidateLabels(f.nodeLabels, field.NewPath("--node-labels")); len(errs) > 0 {
		return usageError("%s", manifest.InWords(errs.ToAggregate().Error()))
	}
	f.resources, err = parseResources("--node-resources", f.nodeResources)
	if err != nil {
		return err
	}
	total := f.plainNodes(false)
	for _, text := range f.poolTexts {
		p, err := f.parsePool(text)
		if err != nil {
			return err
		}
		f.pools = append(f.pools, p)
		total += p.nodes
	}
	if total > node.MaxNodes {
		return usageError("--pool and --nodes add up to %d nodes; a local cluster has at most %d", total, node.MaxNodes)
	}
	return nil
}

func (f *nodeFlags) parsePool(text string) (pool, error) {
	first, rest, _ := strings.Cut(text, ",")
	name, count, _ := strings.Cut(first, "=")
	nodes, err := strconv.Atoi(count)
	if err != nil || nodes < 0 || nodes > node.MaxNodes || name == "" || len(content.IsLabelValue(name)) > 0 {
		return pool{}, usageError("--pool: %q must begin with a name and a number of nodes, such as gpu=8", text)
	}
	amounts := map[string]string{}
	for pair := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == ',' }) {
		resourceName, amount, _ := strings.Cut(strings.TrimSpace(pair), "=")
		amounts[resourceName] = amount
	}
	own, err := parseResources("--pool "+name, amounts)
	p := pool{nodes: nodes, resources: maps.Clone(f.resources), labels: map[string]string{}}
	maps.Copy(p.resources, own)
	maps.Copy(p.labels, f.nodeLabels)
	p.labels[grpcv1.PoolLabel] = name
	return p, err
}

func parseResources(flag string, texts map[string]string) (corev1.ResourceList, error) {
	resources := corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		quantity, err := resource.ParseQuantity(texts[name])
		if err != nil || quantity.Sign() < 0 {
			return nil, usageError("%s: %s=%s is not a quantity such as 4 or 16Gi", flag, name, texts[name])
		}
		standard := slices.Contains([]string{"cpu", "memory", "pods", "ephemeral-storage"}, name) ||
			strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
		if len(content.IsLabelKey(name)) > 0 || (!standard && !strings.Contains(name, "/")) {
			return nil, usageError("%s: %q is not a resource such as cpu, memory or nvidia.com/gpu", flag, name)
		}
		resources[corev1.ResourceName(name)] = quantity
	}
	return resources, nil
}

// plainNodes is how many are in no pool.
func (f *nodeFlags) plainNodes(inputHasNodes bool) int {
	if !f.countFlag.Changed && (inputHasNodes || len(f.poolTexts) > 0 || f.autoscale > 0) {
		return 0
	}
	return f.nodes
}

// baseShape is that of a node in no pool and no rack.
func (f *nodeFlags) baseShape() node.Shape { return node.Shapes(1, 1, f.resources, f.nodeLabels)[0] }

// shapes returns the nodes of the flags and of the input. One of the input takes the place of any of its name.
func (f *nodeFlags) shapes(input []*corev1.Node) (all []node.Shape) {
	plain := pool{nodes: f.plainNodes(len(input) > 0), resources: f.resources, labels: f.nodeLabels}
	racks := 0
	for _, p := range append([]pool{plain}, f.pools...) {
		for i, shape := range node.Shapes(len(all)+1, p.nodes, p.resources, p.labels) {
			if f.rackSize > 0 {
				if i%f.rackSize == 0 {
					racks++
				}
				shape.Labels[f.rackLabel] = fmt.Sprint("rack-", racks)
			}
			all = append(all, shape)
		}
	}
	for _, obj := range input {
		all = slices.DeleteFunc(all, func(shape node.Shape) bool { return shape.Name == obj.Name })
		all = append(all, f.baseShape().Imitating(obj))
	}
	return all
}

// spares returns the nodes that the autoscaler may add.
func (f *nodeFlags) spares() (all []node.Shape) {
	for i := range f.autoscale {
		shape := f.baseShape().Named(fmt.Sprint("auto-", i+1))
		if f.rackSize > 0 {
			shape.Labels[f.rackLabel] = fmt.Sprint("auto-rack-", 1+i/f.rackSize)
		}
		all = append(all, shape)
	}
	return all
}
