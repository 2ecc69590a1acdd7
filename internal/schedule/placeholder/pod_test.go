package placeholder

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/schedule/fit"
)

func TestAPlaceholderNeedsWhatItsPodDoesWithTheOverhead(t *testing.T) {
	const small = "{name: small, resources: {requests: {cpu: 1, memory: 1Gi}}}"
	const large = "{name: large, resources: {requests: {cpu: 4}, limits: {cpu: 4}}}"
	const sidecar = "{name: sidecar, restartPolicy: Always, resources: {requests: {cpu: 2}}}"
	for name, fields := range map[string]string{
		"containers":               "containers: [" + small + ", " + large + "]",
		"a larger init container":  "initContainers: [" + large + "], containers: [" + small + "]",
		"a smaller init container": "initContainers: [" + small + "], containers: [" + large + "]",
		"a sidecar before that":    "initContainers: [" + sidecar + ", " + large + "], containers: [" + small + "]",
		"requests of the pod":      "resources: {requests: {cpu: 8}}, containers: [" + small + "]",
	} {
		t.Run(name, func(t *testing.T) {
			var pod corev1.Pod
			text := "spec: {overhead: {cpu: 250m, memory: 64Mi}, " + fields + "}"
			if err := yaml.UnmarshalStrict([]byte(text), &pod); err != nil {
				t.Fatal(err)
			}
			want := fit.NeedsOf(&pod)
			spec := specLike(&pod, want)
			if got := fit.NeedsOf(&corev1.Pod{Spec: spec}); spec.Overhead != nil || !maps.Equal(got, want) {
				t.Errorf("needs %v with the overhead %v, want %v with none", got, spec.Overhead, want)
			}
		})
	}
}
