package jobs

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestASlipInManagedByIsToldFromAnotherController(t *testing.T) {
	misaddressed := func(managedBy, status string) bool {
		const job = "{apiVersion: batch/v1, kind: Job, spec: {managedBy: %q}, status: {%s}}"
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(fmt.Appendf(nil, job, managedBy, status), obj); err != nil {
			t.Fatal(err)
		}
		return Of(KindNamed("job"), obj).Misaddressed() != ""
	}
	for managedBy, want := range map[string]bool{
		"muster.dev/job-controler":        true,
		"muster.dev/controller":           true,
		"muster.io/job-controller":        true,
		"mustre.dev/job-controller":       true,
		"musterdev/job-controller":        true,
		"muster-dev/job-controller":       true,
		"batch.muster.dev/job-controller": true,

		"":                             false,
		"muster.dev/job-controller":    false,
		"cluster.dev/job-controller":   false,
		"kubernetes.io/job-controller": false,
		"kueue.x-k8s.io/multikueue":    false,
	} {
		if got := misaddressed(managedBy, ""); got != want {
			t.Errorf("%q: got %t", managedBy, got)
		}
		if misaddressed(managedBy, "startTime: '2026-01-01T00:00:00Z'") {
			t.Errorf("%q counts as a slip, although a controller has started the job", managedBy)
		}
	}
}
