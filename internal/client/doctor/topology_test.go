package doctor

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/topology/v1alpha1"
)

func TestAMemberThatDoesNotExistIsNamed(t *testing.T) {
	hyperNodes := decode[[]*volcano.HyperNode](t, `[
		{metadata: {name: leaf}, spec: {members: [{type: Node, selector: {exactMatch: {name: node-1}}},
			{type: Node, selector: {exactMatch: {name: nod-2}}}, {type: Node, selector: {regexMatch: {pattern: a}}}]}},
		{metadata: {name: spine}, spec: {members: [{type: HyperNode, selector: {exactMatch: {name: leaf}}},
			{type: HyperNode, selector: {exactMatch: {name: node-1}}}]}}]`)
	e := &examination{}
	e.findAbsentMembers(hyperNodes, decode[[]*corev1.Node](t, "[{metadata: {name: node-1}}]"))
	var got []string
	for _, finding := range e.findings {
		got = append(got, finding.Message)
	}
	want := []string{
		"spec.members[1] of the HyperNode leaf names the Node nod-2, which does not exist",
		"spec.members[1] of the HyperNode spine names the HyperNode node-1, which does not exist",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
