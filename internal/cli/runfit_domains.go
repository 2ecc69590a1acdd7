package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	hyper "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// fittedLabel selects the nodes of a HyperNode that --fit has added.
const fittedLabel = "muster.dev/fitted-domain"

// domainFitter finds the domains that jobs with a hard topology lack.
type domainFitter struct {
	// hyperNodes are those of the input, and then the added ones.
	hyperNodes []*hyper.HyperNode
	added      []*hyper.HyperNode
	domains    int
}

func newDomainFitter(items []submit.Item) *domainFitter {
	f := &domainFitter{}
	for _, item := range items {
		h := &hyper.HyperNode{}
		if item.Object.GroupVersionKind() != plan.HyperNodes.GroupVersionKind {
			continue
		}
		// The preflight has refused one that does not decode.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object.Object, h)
		f.hyperNodes = append(f.hyperNodes, h)
	}
	return f
}

// domainFor returns nil if a job has no hard topology. If the nodes have no room for it, all its pods share a new one.
func (f *domainFitter) domainFor(
	ctx context.Context,
	sets []workload.PodSet,
	shapes []node.Shape,
) (*node.Domain, error) {
	demands, rules := demandsOf(sets)
	rules = slices.DeleteFunc(rules, func(rule v1alpha1.TopologyRule) bool { return !rule.Required })
	if len(rules) == 0 {
		return nil, nil //nolint:nilnil // No domain is a valid answer.
	}
	catalog, err := f.catalog(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []*corev1.Node
	var prepared []*fit.Node
	for _, shape := range shapes {
		nodes = append(nodes, shape.Object())
		prepared = append(prepared, fit.NewNode(shape.Object()))
	}
	if placement, fits := fit.New(catalog, prepared).Place(demands, fit.Limits{}); fits {
		existing := &node.Domain{Nodes: map[string]bool{}}
		for _, pod := range slices.Concat(placement...) {
			existing.Nodes[pod.NodeName()] = true
		}
		return existing, nil
	}
	f.domains++
	domain := &node.Domain{Labels: map[string]string{}}
	network := topology.NewMap(catalog, nodes)
	for _, rule := range rules {
		f.satisfy(domain, rule, network.LadderOf(rule))
	}
	return domain, nil
}

// demandsOf leaves out the volumes and device claims, which do not exist yet.
func demandsOf(sets []workload.PodSet) (demands []fit.Demand, rules []v1alpha1.TopologyRule) {
	footing := &fit.Footing{Rules: map[string][]v1alpha1.TopologyRule{}}
	for _, set := range sets {
		pod := node.Defaulted(&corev1.Pod{ObjectMeta: set.Template.ObjectMeta, Spec: set.Template.Spec})
		pod.Spec.Volumes = nil
		pod.Spec.ResourceClaims = nil
		name := fmt.Sprint(len(demands))
		d := fit.Demand{Name: name, Shape: fit.ShapeOf(pod), Count: min(set.Count, gang.MaxSize), Footing: footing}
		for member := range d.Count {
			d.Members = append(d.Members, member)
		}
		footing.Rules[name] = set.Rules()
		rules = append(rules, set.Rules()...)
		demands = append(demands, d)
	}
	return demands, rules
}

func (f *domainFitter) catalog(ctx context.Context) (plan.View, error) {
	objects := view.Objects{}
	for i, h := range f.hyperNodes {
		h.ResourceVersion = fmt.Sprint(i + 1)
		objects[plan.HyperNodes.Resource] = append(objects[plan.HyperNodes.Resource], h)
	}
	return view.Of(ctx, fit.Watches(nil), objects)
}

func (f *domainFitter) satisfy(domain *node.Domain, rule v1alpha1.TopologyRule, ladder *topology.Ladder) {
	name := fmt.Sprint("fit-", f.domains)
	label := cmp.Or(rule.Label, rule.TierName)
	switch {
	case ladder.OfHyperNodes:
		domain.Labels[fittedLabel] = name
		f.addHyperNode(name, rule)
	case label == corev1.LabelHostname:
		domain.PodsPerNode = cmp.Or(int(rule.SliceSize), gang.MaxSize)
	case label != "":
		domain.Labels[label] = name
	case len(ladder.Levels) > 0:
		domain.Labels[ladder.Levels[0].Name] = name
	default:
		domain.Labels[topology.RackLabel] = name
	}
}

// addHyperNode gives it the lowest tier, which is below any limit.
func (f *domainFitter) addHyperNode(name string, rule v1alpha1.TopologyRule) {
	if len(f.added) == 0 || f.added[len(f.added)-1].Name != name {
		selector := hyper.MemberSelector{
			LabelMatch: &metav1.LabelSelector{MatchLabels: map[string]string{fittedLabel: name}},
		}
		h := &hyper.HyperNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
		byTier := func(a, b *hyper.HyperNode) int { return cmp.Compare(a.Spec.Tier, b.Spec.Tier) }
		h.Spec.Tier = slices.MinFunc(f.hyperNodes, byTier).Spec.Tier
		h.Spec.Members = []hyper.MemberSpec{{Type: hyper.MemberTypeNode, Selector: selector}}
		f.added = append(f.added, h)
		f.hyperNodes = append(f.hyperNodes, h)
	}
	if h := f.added[len(f.added)-1]; rule.Tier != nil {
		h.Spec.Tier = min(h.Spec.Tier, int(*rule.Tier))
	}
}

// store creates the added HyperNodes.
func (f *domainFitter) store(ctx context.Context, client *submit.Client) error {
	collection := client.Dynamic.Resource(plan.HyperNodes.GroupVersion().WithResource(plan.HyperNodes.Plural))
	for _, h := range f.added {
		spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&h.Spec)
		if err != nil {
			return err
		}
		// The Go type leaves a tier of 0 out, and the CRD requires it.
		spec["tier"] = int64(h.Spec.Tier)
		obj := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		obj.SetGroupVersionKind(plan.HyperNodes.GroupVersionKind)
		obj.SetName(h.Name)
		if _, err := collection.Create(ctx, obj, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("--fit: add the HyperNode %s: %w", h.Name, err)
		}
	}
	return nil
}
