package doctor

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	volcano "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/schedule/topology"
)

// hyperNodes says nothing of a cluster that has none, since labels need no set-up.
func (e *examination) hyperNodes(ctx context.Context) error {
	stored, err := restapi.List(ctx, e.API, plan.HyperNodes, metav1.NamespaceAll)
	if apierrors.IsNotFound(err) || (err == nil && len(stored) == 0) {
		return nil
	}
	if apierrors.IsForbidden(err) {
		e.check.unlisted = append(e.check.unlisted, plan.HyperNodes.GroupResource().String())
		return nil
	}
	if err != nil {
		return err
	}
	nodes, err := restapi.List(ctx, e.API, plan.Nodes, metav1.NamespaceAll)
	if err != nil {
		return err
	}
	objects := view.Objects{}
	for _, h := range stored {
		objects[plan.HyperNodes.Resource] = append(objects[plan.HyperNodes.Resource], h)
	}
	catalog, err := view.Of(ctx, []plan.Watch{{Resource: plan.HyperNodes.Resource}}, objects)
	if err != nil {
		return err
	}
	network := topology.NewMap(catalog, nodes)
	for _, fault := range network.Faults() {
		e.foundFor("broken HyperNode", Warning, "%s", fault)
	}
	e.findAbsentMembers(stored, nodes)
	if outside := network.OutsideHyperNodes(); len(outside) > 0 {
		const format = "%d of %d nodes, such as %s, are in no HyperNode, so no job with a hard tier gets them"
		e.found(Warning, format, len(outside), len(nodes), outside[0].Name)
	}
	if e.allWell() {
		e.found(OK, "all %d HyperNodes are used as written", len(stored))
	}
	return nil
}

// findAbsentMembers warns of names that match nothing. Their HyperNodes are used without them.
func (e *examination) findAbsentMembers(hyperNodes []*volcano.HyperNode, nodes []*corev1.Node) {
	names := map[volcano.MemberType]sets.Set[string]{volcano.MemberTypeNode: {}, volcano.MemberTypeHyperNode: {}}
	for _, node := range nodes {
		names[volcano.MemberTypeNode].Insert(node.Name)
	}
	for _, h := range hyperNodes {
		names[volcano.MemberTypeHyperNode].Insert(h.Name)
	}
	for _, h := range hyperNodes {
		for i, member := range h.Spec.Members {
			if exact := member.Selector.ExactMatch; exact != nil && !names[member.Type].Has(exact.Name) {
				const format = "spec.members[%d] of the HyperNode %s names the %s %s, which does not exist"
				e.foundFor(string(member.Type), Warning, format, i, h.Name, member.Type, exact.Name)
			}
		}
	}
}
