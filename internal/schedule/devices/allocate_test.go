package devices

import (
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/view"
)

// vastTemplate asks for 32 devices in two halves, so that a search among 31 would try every choice.
func vastTemplate(namespace string) *resourceapi.ResourceClaimTemplate {
	template := &resourceapi.ResourceClaimTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "vast"}}
	half := &resourceapi.ExactDeviceRequest{DeviceClassName: "gpu", Count: 16}
	half.AllocationMode = resourceapi.DeviceAllocationModeExactCount
	template.Spec.Spec.Devices.Requests = []resourceapi.DeviceRequest{
		{Name: "first", Exactly: half},
		{Name: "second", Exactly: half},
	}
	return template
}

func TestJobsWithLikeClaimsShareOneCostlySearch(t *testing.T) {
	for name, spec := range map[string]resourceapi.ResourceSliceSpec{
		"devices of one node":  {NodeName: new("n1")},
		"devices of all nodes": {AllNodes: new(true)},
	} {
		t.Run(name, func(t *testing.T) {
			spec.Driver = "gpu.example.com"
			spec.Pool = resourceapi.ResourcePool{Name: "pool", ResourceSliceCount: 1}
			for i := range 31 {
				spec.Devices = append(spec.Devices, resourceapi.Device{Name: "g" + strconv.Itoa(i)})
			}
			named := metav1.ObjectMeta{Name: "gpu"}
			catalog := NewCatalog(view.Of(t, Watches(nil), view.Objects{
				plan.DeviceClasses.Resource:          {&resourceapi.DeviceClass{ObjectMeta: named}},
				plan.ResourceSlices.Resource:         {&resourceapi.ResourceSlice{ObjectMeta: named, Spec: spec}},
				plan.ResourceClaimTemplates.Resource: {vastTemplate("a"), vastTemplate("b")},
			}))
			ledger := NewLedger(catalog)
			stock := catalog.StockOf(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
			for _, namespace := range []string{"a", "a", "b"} {
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
				pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimTemplateName: new("vast")}}
				_, objection := ledger.Try(catalog.WantsOf(pod, nil), stock)
				if !strings.Contains(objection, "too costly") {
					t.Fatalf("the objection is %q", objection)
				}
			}
			wasted := 0
			for _, steps := range ledger.wasted {
				wasted += steps
			}
			if wasted == 0 || wasted > mostSteps {
				t.Errorf("%d steps were wasted, want those of one search", wasted)
			}
		})
	}
}
