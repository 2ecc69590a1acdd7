// Package workload shows the kinds of job in one shape, for the commands that people run.
package workload

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/batchjob"
)

// Kind is a kind of job.
type Kind struct {
	Resource *plan.Resource
	// Names are what users may call it. Muster uses the first.
	Names []string
	// Prepare edits a manifest so that it can be created, for Muster if managed is set.
	Prepare func(obj *unstructured.Unstructured, managed bool)
	// PodSets and State take an object of the resource's Go type.
	PodSets func(plan.Object) []PodSet
	State   func(plan.Object) State
	// Queue returns "" for a job that is no gang.
	Queue func(plan.Object) string
	// RetryAt returns the end of the back-off that the job waits for, or a time that has passed.
	RetryAt func(job plan.Object, now time.Time) time.Time
	// Check is nil if the API server checks everything.
	Check func(plan.Object) []Problem
}

// Kinds lists them all.
var Kinds = []*Kind{&batchJob, &volcanoJob, &loadTest}

// KindNamed returns nil unless kubectl or Muster knows a kind of job by this word.
func KindNamed(word string) *Kind {
	for _, kind := range Kinds {
		group := "." + kind.Resource.Group
		if slices.ContainsFunc(kind.Names, func(name string) bool { return strings.EqualFold(name, word) }) ||
			strings.EqualFold(word, kind.Resource.Kind+group) || strings.EqualFold(word, kind.Resource.Plural+group) {
			return kind
		}
	}
	return nil
}

// Managed is false for a batch/v1 Job that names another controller or none.
func Managed(job plan.Object) bool {
	batch, is := job.(*batchv1.Job)
	return !is || batchjob.Managed(batch)
}

// KindOf returns nil unless objects of this type are jobs.
func KindOf(gvk schema.GroupVersionKind) *Kind {
	for _, kind := range Kinds {
		if kind.Resource.GroupVersionKind == gvk {
			return kind
		}
	}
	return nil
}

// Title is TYPE/NAME, as the commands take it.
func (k *Kind) Title(name string) string { return k.Names[0] + "/" + name }

// GroupVersionResource is what a dynamic client needs.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.Resource.GroupVersion().WithResource(k.Resource.Plural)
}

// Decode converts an object to the kind's Go type.
func (k *Kind) Decode(obj *unstructured.Unstructured) (plan.Object, error) {
	typed := k.Resource.New()
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
}

// Salvage is Decode for a stored job, which loses its spec if that is malformed.
func (k *Kind) Salvage(obj *unstructured.Unstructured) plan.Object {
	typed, err := k.Decode(obj)
	if err != nil {
		obj = obj.DeepCopy()
		delete(obj.Object, "spec")
		typed, _ = k.Decode(obj)
		plan.MarkUnreadable(typed, err)
	}
	return typed
}

// PodSet is the pods that an object makes from one template.
type PodSet struct {
	// Field is the path of the template, and ends in a dot unless it is empty.
	Field    string
	Template corev1.PodTemplateSpec
	// Count is how many of them run at once.
	Count int
	// Sample is one of the pods, if the API server has yet to validate their template.
	Sample *corev1.Pod
	// ContainerFields has the paths of containers by name, if the manifest has no template.
	ContainerFields map[string]string
	// Made is the name of a ConfigMap that the controller makes.
	Made string
}

// PodSetsOf returns the pods that an object of the input would run on a local cluster.
func PodSetsOf(obj *unstructured.Unstructured) []PodSet {
	if kind, job := decodeJob(obj); kind != nil {
		return kind.PodSets(job)
	}
	set := PodSet{Count: 1}
	fields := obj.Object
	switch obj.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "Pod"}:
	case schema.GroupKind{Group: "apps", Kind: "DaemonSet"}:
		set.Field = "spec.template."
		fields, _, _ = unstructured.NestedMap(fields, "spec", "template")
	default:
		return nil
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &set.Template) != nil {
		return nil
	}
	return []PodSet{set}
}
