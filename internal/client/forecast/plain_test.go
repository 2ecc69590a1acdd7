package forecast

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

func TestAJobWhosePodsAreStoppingDoesNotWaitForRoom(t *testing.T) {
	c := clusterOf(t, twoNodes+job("name: a", "suspend: true"))
	stored := c.added[0].object
	c.added = nil
	pod := &corev1.Pod{ObjectMeta: builtInMeta("a-0"), Spec: corev1.PodSpec{NodeName: "n1"}}
	pod.Namespace = stored.GetNamespace()
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(stored, plan.Jobs.GroupVersionKind)}
	pod.DeletionTimestamp = &metav1.Time{Time: noon}
	c.put(plan.Jobs.Resource, stored)
	c.put(plan.Pods.Resource, pod)
	f, err := c.Forecast(t.Context(), noon)
	if err != nil {
		t.Fatal(err)
	}
	if got := f.Jobs[0].Describe(noon); got != "it is suspended (spec.suspend is true)" {
		t.Errorf("got %q", got)
	}
}
