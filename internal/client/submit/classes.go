package submit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
)

// MissingClasses returns a plain PriorityClass or RuntimeClass for each that the items name and do not have. It is for
// a new cluster, which has no classes but those of Kubernetes itself.
func MissingClasses(items []Item) (missing []Item) {
	known := sets.New[string]()
	for _, item := range items {
		known.Insert(item.Source.Title())
	}
	for _, item := range WithSteps(items...) {
		for _, class := range classesOf(item.Object) {
			source := manifest.Object{Unstructured: class, Place: item.Source.Place}
			// The preflight tells of a name that no class can have.
			reserved := class.GetKind() == "PriorityClass" && strings.HasPrefix(class.GetName(), "system-")
			if !known.Has(source.Title()) && !reserved && len(content.IsDNS1123Subdomain(class.GetName())) == 0 {
				known.Insert(source.Title())
				missing = append(missing, Item{Source: source, Object: class})
			}
		}
	}
	return missing
}

// classesOf also returns classes without a name.
func classesOf(obj *unstructured.Unstructured) (classes []*unstructured.Unstructured) {
	for _, set := range jobs.PodSetsOf(obj) {
		classes = append(classes, priorityClassOf(set.Template.Spec), runtimeClassOf(set.Template.Spec))
	}
	return append(classes, priorityClassOf(corev1.PodSpec{PriorityClassName: jobs.PriorityClassOf(obj)}))
}

// priorityClassOf agrees with a pod that was exported from a cluster, which the API server would refuse otherwise.
func priorityClassOf(pod corev1.PodSpec) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion":       "scheduling.k8s.io/v1",
		"kind":             "PriorityClass",
		"metadata":         map[string]any{"name": pod.PriorityClassName},
		"value":            int64(ptr.Deref(pod.Priority, 0)),
		"preemptionPolicy": string(ptr.Deref(pod.PreemptionPolicy, corev1.PreemptLowerPriority)),
	}}
}

func runtimeClassOf(pod corev1.PodSpec) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "node.k8s.io/v1",
		"kind":       "RuntimeClass",
		"metadata":   map[string]any{"name": ptr.Deref(pod.RuntimeClassName, "")},
		"handler":    "local",
	}}
}
