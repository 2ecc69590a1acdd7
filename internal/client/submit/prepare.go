package submit

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// Item is an object of the input, ready to be created.
type Item struct {
	// Source is what the user wrote, and what obstacles are reported against.
	Source manifest.Object
	Object *unstructured.Unstructured
	// Kind is nil unless the object is a job.
	Kind *workload.Kind
	// FieldPrefix leads from Source to the fields of Object.
	FieldPrefix string
	// Steps are the jobs that Object will make from templates of the input, which are their sources.
	Steps []Item
}

// Obstacle returns an obstacle at a field of the item's Object.
func (i Item) Obstacle(field, problem, remedy string) manifest.Obstacle {
	return i.Source.Obstacle(strings.TrimSuffix(i.FieldPrefix+field, "."), problem, remedy)
}

// Prepare turns the input into what is to be created, in order: what others depend on
// first, and the jobs last. If managed is set, the jobs are handed to Muster.
func Prepare(objects []manifest.Object, namespace string, managed bool) []Item {
	items := make([]Item, len(objects))
	for n, obj := range objects {
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), namespace))
		dropStoredState(obj.Unstructured)
		item := Item{Source: obj, Object: obj.Unstructured}
		if job := jobs.FromCronJob(obj.Unstructured); job != nil {
			item.Object = job
			item.FieldPrefix = "spec.jobTemplate."
		}
		item.Kind = kinds.All.JobOf(item.Object.GroupVersionKind())
		if item.Kind != nil {
			item.Kind.Prepare(item.Object, managed)
		}
		items[n] = item
	}
	findSteps(items)
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(a.rank(), b.rank()) })
	return items
}

// dropStoredState makes the output of "kubectl get -o yaml" fit to be created again.
func dropStoredState(obj *unstructured.Unstructured) {
	if obj.GetUID() != "" {
		// The garbage collector would delete a copy whose owner is not there.
		obj.SetOwnerReferences(nil)
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	delete(obj.Object, "status")
}

// rank is lower for what must be created earlier.
func (i Item) rank() int {
	switch {
	case i.Kind != nil:
		return 3
	case len(jobs.PodSetsOf(i.Object)) > 0:
		return 2
	case slices.Contains([]string{"Namespace", "CustomResourceDefinition", "StorageClass"}, i.Object.GetKind()):
		return 0
	default:
		return 1
	}
}
