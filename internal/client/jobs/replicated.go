package jobs

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/kinds/workload"
)

// IsReplicated reports whether an object keeps a number of pods running, and so is no job.
func IsReplicated(obj *unstructured.Unstructured) bool {
	gvk := obj.GroupVersionKind()
	kinds := []string{"Deployment", "ReplicaSet", "StatefulSet"}
	return gvk.Group == appsv1.GroupName && slices.Contains(kinds, gvk.Kind)
}

// ReplicasOf returns how many pods a replicated object gets once it has been created.
func ReplicasOf(obj *unstructured.Unstructured) int {
	replicas, given, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
	paused, _, _ := unstructured.NestedBool(obj.Object, "spec", "paused")
	switch {
	case paused:
		return 0
	case given:
		return int(replicas)
	default:
		return 1
	}
}

func replicatedPods(obj *unstructured.Unstructured) []workload.PodSet {
	if ReplicasOf(obj) <= 0 {
		return nil
	}
	template, _, _ := unstructured.NestedMap(obj.Object, "spec", "template")
	sets := onePodOf("spec.template.", template)
	for i := range sets {
		sets[i].Count = ReplicasOf(obj)
	}
	return sets
}
