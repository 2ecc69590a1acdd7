package node

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestTheAutoscalerTellsAWrongShapeFromAFullPool(t *testing.T) {
	asking := func(requests string) string { return "containers: [{resources: {requests: {" + requests + "}}}]" }
	for spec, want := range map[string]string{
		asking("cpu: 8"):             "none of the 2 nodes of --autoscale has room",
		asking("cpu: 9"):             "needs 9 cpu, and a node of --autoscale has 8; --node-resources",
		asking("nvidia.com/gpu: 1"):  "needs 1 nvidia.com/gpu, and a node of --autoscale has 0; --node-resources",
		"nodeSelector: {pool: a100}": "selector or affinity; --node-labels",
	} {
		pod := &corev1.Pod{}
		if err := yaml.UnmarshalStrict([]byte(spec), &pod.Spec); err != nil {
			t.Fatal(err)
		}
		if got := refusalOf(pod, Shapes(1, 2, nil, nil)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
