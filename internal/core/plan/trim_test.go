package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func TestTrimSharesOnlyTheResourcesThatAreEqual(t *testing.T) {
	// The kubelet has made room for a smaller request, and has yet to apply it. It sorts statuses by name.
	pod := &corev1.Pod{
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "resized", Resources: corev1.ResourceRequirements{Requests: cpus("1"), Limits: cpus("4")}},
			{Name: "new", Resources: corev1.ResourceRequirements{Requests: cpus("3")}},
		}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
			{Name: "new"},
			{
				Name:               "resized",
				AllocatedResources: cpus("1"),
				Resources:          &corev1.ResourceRequirements{Requests: cpus("2"), Limits: cpus("4")},
			},
		}},
	}
	whole := pod.DeepCopy()
	Pods.Trim(pod)
	if diff := cmp.Diff(whole, pod); diff != "" {
		t.Errorf("the pod has changed:\n%s", diff)
	}
	clear(pod.Spec.Containers[0].Resources.Requests)
	clear(pod.Spec.Containers[0].Resources.Limits)
	if status := pod.Status.ContainerStatuses[1]; len(status.AllocatedResources)+len(status.Resources.Limits) > 0 {
		t.Errorf("the status has lists of its own: %v and %v", status.AllocatedResources, status.Resources.Limits)
	}
}
