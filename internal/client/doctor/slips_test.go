package doctor

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/test/view"
)

func TestASlipInAQueueIsNamed(t *testing.T) {
	offered := fit.Amounts{corev1.ResourceCPU: 1000, "nvidia.com/gpu": 8, "deviceclass/nic": 2}
	gpu := &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}}
	gpu.Spec.ExtendedResourceName = new("nvidia.com/gpu")
	catalog := devices.NewCatalog(view.Of(t, devices.Watches(nil), view.Objects{plan.DeviceClasses.Resource: {gpu}}))
	namespaces := []corev1.Namespace{
		{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelMetadataName: "vis"}}},
	}
	annotated := func(text string) string { return "metadata: {annotations: {" + text + "}}" }
	for text, want := range map[string]string{
		"spec: {capability: {nvidia.com/gpus: 4}}":            "spec.capability lists nvidia.com/gpus, which no node",
		"spec: {deserved: {nvidia.com/gpus: 4}}":              "spec.deserved lists nvidia.com/gpus",
		"spec: {guarantee: {resource: {nvidia.com/gpus: 4}}}": "spec.guarantee lists nvidia.com/gpus",
		"spec: {deserved: {cpu: -1}}":                         "spec.deserved has a negative amount of cpu",
		"spec: {deserved: {cpu: 0, nvidia.com/gpu: 99}}":      "",

		"spec: {capability: {deviceclass/nic: 1}}": "",
		"spec: {capability: {deviceclass/gpu: 1}}": "lists deviceclass/gpu, whose devices count as nvidia.com/gpu",

		"{metadata: {name: root}, spec: {deserved: {other: -1}}}": "",

		annotated("muster.dev/evicts: reclaim"):                           "annotation muster.dev/evicts",
		annotated("muster.dev/evict: none, muster.dev/problems: a, b: c"): "",

		annotated("muster.dev/namespaces: 'vis,oth'"):                                  "metadata.name in (",
		annotated("muster.dev/namespaces: 'kubernetes.io/metadata.name in (vis,oth)'"): "",
		annotated("muster.dev/namespaces: ''"):                                         "",
		annotated("muster.dev/namespaces: '(('"):                                       "",
	} {
		q := &scheduling.Queue{}
		if err := yaml.Unmarshal([]byte(text), q); err != nil {
			t.Fatal(err)
		}
		got := slices.Concat(
			admission.UnknownAnnotations(q),
			negativeAmounts(q),
			absentResources(q, offered, catalog),
			idleSelector(q, namespaces),
		)
		if len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
