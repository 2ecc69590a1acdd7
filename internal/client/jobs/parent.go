package jobs

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// Children returns the jobs that a parent controls, by name.
func (j Job) Children(ctx context.Context, client dynamic.Interface) ([]Job, error) {
	kind := kinds.All.JobOf(j.Kind.Parent.Children.GroupVersionKind)
	found, err := List(ctx, client, Query{Namespace: j.GetNamespace(), Kind: kind})
	return slices.DeleteFunc(found, func(child Job) bool { return !metav1.IsControlledBy(child, j) }), err
}

// StepsOf returns the jobs that an object would make from templates. The function returns the template of a name, or
// nil. One that is malformed counts as missing.
func StepsOf(obj *unstructured.Unstructured, template func(name string) *unstructured.Unstructured) []workload.Step {
	kind, parent := decode(obj)
	if kind == nil || !kind.HasSteps() {
		return nil
	}
	return kind.Parent.Steps(parent, func(name string) plan.Object {
		found := template(name)
		if found == nil {
			return nil
		}
		typed := kind.Parent.Templates.New()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, typed); err != nil {
			return nil
		}
		return typed
	})
}

// SamplesOf returns the Jobs that another controller would make for an object, one for each template.
func SamplesOf(obj *unstructured.Unstructured) []workload.Sample {
	kind, parent := decode(obj)
	if kind == nil || kind.Parent == nil || kind.Parent.Samples == nil {
		return nil
	}
	return kind.Parent.Samples(parent)
}

// setTitle is that of the JobSet which controls a Job, or "".
func (j Job) setTitle() string {
	parent := metav1.GetControllerOf(j)
	if parent == nil {
		return ""
	}
	gvk := schema.FromAPIVersionAndKind(parent.APIVersion, parent.Kind)
	if !kinds.All.IsExternal(gvk) {
		return ""
	}
	return kinds.All.JobOf(gvk).Title(parent.Name)
}

// WithoutParts leaves out the Jobs of the JobSets among some jobs. A set deletes, suspends and makes those as it likes.
func WithoutParts(found []Job) []Job {
	sets := map[types.UID]bool{}
	for _, job := range found {
		sets[job.GetUID()] = kinds.All.IsExternal(job.Kind.Resource.GroupVersionKind)
	}
	return slices.DeleteFunc(found, func(job Job) bool {
		parent := metav1.GetControllerOf(job)
		return parent != nil && sets[parent.UID]
	})
}
