package preflight

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/core/plan"
)

func TestAnUnknownFieldGetsTheOneThatWasMeant(t *testing.T) {
	const pod = "spec.template.spec."
	for gvk, cases := range map[schema.GroupVersionKind]map[string]string{
		plan.Jobs.GroupVersionKind: {
			"spec.paralelism":                       "parallelism",
			"metadata.lables":                       "labels",
			"apiversion":                            "apiVersion",
			pod + "containers[0].resources.request": "requests",
			pod + "volumes[1].configmap":            "configMap",
			pod + "backoffLimit":                    "spec.backoffLimit",
			pod + "containers[2].limits":            pod + "containers[2].resources.limits",
			pod + "command":                         pod + "containers[].command",
			"spec.restartPolicy":                    pod + "restartPolicy",
			"metadata.muster.dev/queue":             "",
			"spec.nothingOfTheKind":                 "",
		},
		plan.VolcanoJobs.GroupVersionKind:           {"spec.tasks[0].replica": "replicas"},
		plan.Queues.GroupVersionKind:                {"spec.capabilty": "capability"},
		{Version: "v1", Kind: "ConfigMap"}:          {"date": "data"},
		{Group: "x.io", Version: "v1", Kind: "Odd"}: {"spce": ""},
	} {
		for path, want := range cases {
			question, _, _ := strings.Cut(fieldRemedy(gvk, path), "Check its spelling")
			if got := strings.TrimSuffix(strings.TrimPrefix(question, "Did you mean "), "? "); got != want {
				t.Errorf("%s: got %q, want %q", path, got, want)
			}
		}
	}
}
