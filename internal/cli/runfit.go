package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/local/node"
)

// nodesFor returns the nodes of the flags, and with --fit those that the items need as well.
func (r *run) nodesFor(ctx context.Context, client *submit.Client, items []submit.Item) ([]node.Shape, error) {
	nodes := r.local.shapes(r.nodes)
	if !r.fit {
		return nodes, nil
	}
	fitter := node.Fitter{Nodes: nodes, Base: r.local.baseShape()}
	domains := newDomainFitter(items)
	equipment, err := newDeviceFitter(ctx, items, nodes)
	if err != nil {
		return nil, err
	}
	for _, item := range submit.WithSteps(items...) {
		sets := equipment.asResources(item.Object.GetNamespace(), jobs.PodSetsOf(item.Object))
		fitter.Domain = nil
		if jobs.QueueOf(item.Object) != "" {
			fitter.Domain, err = domains.domainFor(ctx, sets, fitter.Remaining())
			if err != nil {
				return nil, err
			}
		}
		for _, set := range sets {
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
	equipment.equip(fitter.Nodes, fitter.Base)
	if added := equipment.describe(); added != "" {
		r.display.Notice("--fit: devices added: %s", added)
	}
	return fitter.Nodes, errors.Join(domains.store(ctx, client), equipment.store(ctx, client))
}

// adviseFit is for a local run that has stalled for want of nodes.
func (r *run) adviseFit(followed []*follow.Job) {
	lacksNodes := func(j *follow.Job) bool {
		reason := j.State.Blocker.Reason
		ofGang := reason == tracking.NoRoom || reason == tracking.Topology || reason == tracking.NoPool
		lacksClass := strings.Contains(j.Stall, "needs the DeviceClass")
		return j.Stall != "" && (ofGang || lacksClass || strings.Contains(j.Stall, "nodes are available"))
	}
	if !r.remote() && !r.fit && slices.ContainsFunc(followed, lacksNodes) {
		r.display.Notice("--fit adds the nodes and domains that the input needs, and their devices.")
	}
	asks := func(j *follow.Job) bool { return j.Stall != "" && j.State.Blocker.Reason == tracking.AwaitsNodes }
	if !r.remote() && slices.ContainsFunc(followed, asks) {
		r.display.Notice("--autoscale N lets the local cluster add nodes, and --fit adds them beforehand.")
	}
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
