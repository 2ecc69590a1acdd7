package submit

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
)

// WithSteps returns the items, each followed by the jobs that it will make.
func WithSteps(items ...Item) (all []Item) {
	for _, item := range items {
		all = append(append(all, item), item.Steps...)
	}
	return all
}

// findSteps leaves out a step that has a fault, or whose template is not in the input. The preflight tells of those.
func findSteps(items []Item) {
	templates := map[plan.Ref]manifest.Object{}
	for _, resource := range templateResources() {
		for _, item := range items {
			if item.Object.GroupVersionKind() == resource.GroupVersionKind {
				templates[resource.Ref(item.Object)] = item.Source
			}
		}
	}
	for i, item := range items {
		if item.Kind != nil && item.Kind.HasSteps() {
			items[i].Steps = item.stepsFrom(templates)
		}
	}
}

func (i Item) stepsFrom(templates map[plan.Ref]manifest.Object) (steps []Item) {
	parent := i.Kind.Parent
	source := func(name string) manifest.Object {
		key := plan.Key{Namespace: i.Object.GetNamespace(), Name: name}
		return templates[plan.Ref{Resource: parent.Templates, Key: key}]
	}
	for _, step := range jobs.StepsOf(i.Object, func(name string) *unstructured.Unstructured {
		return source(name).Unstructured
	}) {
		if step.Job == nil {
			continue
		}
		// A job that has been decoded can be encoded again.
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(step.Job)
		job := &unstructured.Unstructured{Object: fields}
		job.SetGroupVersionKind(parent.Children.GroupVersionKind)
		steps = append(steps, Item{Source: source(step.Template), Object: job})
	}
	return steps
}

func templateResources() (resources []*plan.Resource) {
	for _, kind := range kinds.All.Views() {
		if kind.HasSteps() {
			resources = append(resources, kind.Parent.Templates)
		}
	}
	return resources
}

// UnusedCRDs names the CRDs of the kinds of parent that the items do not use. They are large, and slow to install.
func UnusedCRDs(items []Item) (names []string) {
	used := func(resource *plan.Resource) bool {
		isOf := func(item Item) bool { return item.Source.GroupVersionKind().GroupKind() == resource.GroupKind() }
		return slices.ContainsFunc(items, isOf)
	}
	for _, kind := range kinds.All.Views() {
		resources := []*plan.Resource{kind.Resource}
		if kind.HasSteps() {
			resources = append(resources, kind.Parent.Templates)
		}
		if kind.Parent == nil || slices.ContainsFunc(resources, used) {
			continue
		}
		for _, resource := range resources {
			names = append(names, resource.GroupResource().String())
		}
	}
	return names
}
