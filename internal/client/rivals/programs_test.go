package rivals

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/internal/kinds"
)

func TestEveryKindOfAnotherProjectHasItsProgram(t *testing.T) {
	for _, definition := range kinds.All {
		contests := func(p *Program) bool { return slices.Contains(p.Kinds(), definition) }
		if got := slices.ContainsFunc(programs, contests); got != definition.Exclusive {
			t.Errorf("that a program contests %s is %t", definition.Name, got)
		}
	}
}

func TestAProgramIsKnownByItsPods(t *testing.T) {
	withImage := func(image string) string { return "spec: {containers: [{image: '" + image + "'}]}" }
	const kubebuilder = "metadata: {labels: {control-plane: controller-manager}}"
	for _, c := range []struct {
		namespace, pod string
		want           *Program
	}{
		{pod: withImage("volcanosh/vc-controller-manager"), want: volcanoController},
		{pod: withImage("example.com:5000/mirror/vc-scheduler:v1.15.1"), want: VolcanoScheduler},
		{pod: withImage("example.com/vc-scheduler@sha256:00"), want: VolcanoScheduler},
		{pod: "metadata: {labels: {app: volcano-controller}}", want: volcanoController},
		{pod: withImage("volcanosh/vc-webhook-manager:v1.15.1")},
		{pod: withImage("example.com/vc-scheduler/exporter")},
		{namespace: "test-infra-system", pod: kubebuilder, want: grpcController},
		{namespace: "kueue-system", pod: kubebuilder},
	} {
		var pod corev1.PodTemplateSpec
		if err := yaml.UnmarshalStrict([]byte(c.pod), &pod); err != nil {
			t.Fatal(err)
		}
		for _, program := range programs {
			if got := program.isIn(c.namespace, &pod); got != (program == c.want) {
				t.Errorf("that %q in %q is %s is %t", c.pod, c.namespace, program.Title, got)
			}
		}
	}
}
