// Package workload shows the kinds of job in one shape, for the commands that people run.
package workload

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/plan"
)

// Kind is a kind of job.
type Kind struct {
	Resource *plan.Resource
	// Prepare edits a manifest so that it can be created, for Muster if managed is set.
	Prepare func(obj *unstructured.Unstructured, managed bool)
	// PodSets and State take an object of the resource's Go type.
	PodSets func(plan.Object) []PodSet
	State   func(plan.Object) State
	// Queue returns "" for a job that is no gang.
	Queue func(plan.Object) string
	// Check is nil if the API server checks everything.
	Check func(plan.Object) []Problem
}

var kinds = []*Kind{&batchJob, &volcanoJob, &loadTest}

// KindOf returns nil unless objects of this type are jobs.
func KindOf(gvk schema.GroupVersionKind) *Kind {
	for _, kind := range kinds {
		if kind.Resource.GroupVersionKind == gvk {
			return kind
		}
	}
	return nil
}

// GroupVersionResource is what a dynamic client needs.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.Resource.GroupVersion().WithResource(k.Resource.Plural)
}

// Decode converts an object to the kind's Go type.
func (k *Kind) Decode(obj *unstructured.Unstructured) (plan.Object, error) {
	typed := k.Resource.New()
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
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
	set, fields := PodSet{Count: 1}, obj.Object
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

// Outcome is how a job ended.
type Outcome int

// The outcomes of a job.
const (
	Unfinished Outcome = iota
	Succeeded
	Failed
)

// State is where a job stands.
type State struct {
	Outcome Outcome
	// Phase is the kind's own word for that, and is empty until a controller has seen the job.
	Phase                     string
	Reason, Message           string
	Active, Succeeded, Failed int
	// Uncounted is set for a kind that does not count outcomes.
	Uncounted bool
	// Wanted is the number of successes that complete the job, or 0 if that is open.
	Wanted int
	// Notes are further facts for a summary.
	Notes []string
	// Hold is why the job starts no more pods, unless something outside it changes.
	Hold string
	// Deadline is zero if the job has none.
	Deadline time.Time
	// ToleratesRestarts is set if containers that keep restarting would never end the job.
	ToleratesRestarts bool
}
