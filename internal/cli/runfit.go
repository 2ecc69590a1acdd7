package cli

import (
	"maps"
	"slices"
	"strings"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/local/node"
)

// nodesFor returns the nodes of the flags, and with --fit those that the items need as well.
func (r *run) nodesFor(items []submit.Item) []node.Shape {
	nodes := r.local.shapes(r.local.nodes)
	if !r.fit {
		return nodes
	}
	fitter := node.Fitter{Nodes: nodes, Base: r.local.shapes(1)[0]}
	for _, item := range submit.WithSteps(items...) {
		for _, set := range jobs.PodSetsOf(item.Object) {
			fitting := fitter.Fit(set.Template.Spec, set.Count)
			if len(fitting.Nodes) > 0 {
				const added = "--fit: nodes added for %s: %d%s"
				r.display.Notice(added, item.Source.Title(), len(fitting.Nodes), describeFitting(fitting))
			}
		}
	}
	if len(fitter.Nodes) == len(nodes) {
		r.display.Notice("--fit: the %d nodes need no change", len(nodes))
	}
	return fitter.Nodes
}

func describeFitting(fitting node.Fitting) string {
	var traits []string
	for _, name := range slices.Sorted(maps.Keys(fitting.Resources)) {
		traits = append(traits, string(name)+"="+new(fitting.Resources[name]).String())
	}
	for _, key := range slices.Sorted(maps.Keys(fitting.Labels)) {
		traits = append(traits, "label "+key+"="+fitting.Labels[key])
	}
	if len(traits) == 0 {
		return ""
	}
	return ", each with " + strings.Join(traits, ", ")
}
