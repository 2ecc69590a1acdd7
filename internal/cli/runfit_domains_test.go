package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/local/node"
)

func TestFitGivesAJobItsOwnDomainIfAnotherHasTakenTheOnlyOne(t *testing.T) {
	const template = `{metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: rack}},
		spec: {containers: [{name: main, resources: {requests: {cpu: 8}}}]}}`
	set := workload.PodSet{Count: 2}
	if err := yaml.UnmarshalStrict([]byte(template), &set.Template); err != nil {
		t.Fatal(err)
	}
	fitter := node.Fitter{Base: node.Shapes(1, 1, nil, nil)[0]}
	fitter.Nodes = append(node.Shapes(1, 2, nil, nil), node.Shapes(3, 2, nil, map[string]string{"rack": "a"})...)
	domains := newDomainFitter(nil)
	for range 3 {
		domain, err := domains.domainFor(t.Context(), []workload.PodSet{set}, fitter.Remaining())
		if err != nil {
			t.Fatal(err)
		}
		fitter.Domain = domain
		fitter.Fit(set.Template.Spec, set.Count)
	}
	var racks []string
	for _, shape := range fitter.Nodes {
		racks = append(racks, shape.Labels["rack"])
	}
	if diff := cmp.Diff([]string{"", "", "a", "a", "fit-1", "fit-1", "fit-2", "fit-2"}, racks); diff != "" {
		t.Error(diff)
	}
}
