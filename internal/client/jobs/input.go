package jobs

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// decode returns a nil kind for an object that is no job, or is malformed. The API server names that fault better.
func decode(obj *unstructured.Unstructured) (*workload.Kind, plan.Object) {
	if kinds.All.JobOf(obj.GroupVersionKind()) == nil {
		return nil, nil
	}
	return decodeJobOrGroup(obj)
}

func decodeJobOrGroup(obj *unstructured.Unstructured) (*workload.Kind, plan.Object) {
	kind := kinds.All.ViewOf(obj.GroupVersionKind())
	if kind == nil {
		return nil, nil
	}
	typed, err := kind.Decode(obj)
	if err != nil {
		return nil, nil
	}
	return kind, typed
}

// QueueOf returns "" unless the object is a job in a queue.
func QueueOf(obj *unstructured.Unstructured) string {
	if kind, job := decode(obj); kind != nil {
		return kind.Queue(job)
	}
	return ""
}

// QueueOfJobOrGroup is QueueOf, and also takes a PodGroup.
func QueueOfJobOrGroup(obj *unstructured.Unstructured) string {
	if kind, job := decodeJobOrGroup(obj); kind != nil {
		return kind.Queue(job)
	}
	return ""
}

// PriorityClassOf returns the class that orders a job or a group in its queue, or "".
func PriorityClassOf(obj *unstructured.Unstructured) string {
	if kind, job := decodeJobOrGroup(obj); kind != nil {
		return kind.State(job).PriorityClass
	}
	return ""
}

// ProblemsOf returns the fields of a job, a group or a queue that Muster does not take as they are written.
func ProblemsOf(obj *unstructured.Unstructured) (problems []workload.Problem) {
	if kind, job := decodeJobOrGroup(obj); kind != nil {
		return append(kind.Problems(job), topologyProblems(kind, job)...)
	}
	queue := AsQueue(obj)
	if queue == nil {
		return nil
	}
	for _, field := range admission.IgnoredFields(queue) {
		text := "Muster does not honour this: " + field.Because
		problems = append(problems, workload.Problem{Field: field.Path, Text: text})
	}
	return problems
}

// topologyProblems are Kueue's annotations that make no sense. They hold up only a gang.
func topologyProblems(kind *workload.Kind, job plan.Object) (problems []workload.Problem) {
	for _, set := range kind.PodSets(job) {
		if _, err := topology.FromAnnotations("", set.Template.Annotations); err != nil && kind.Queue(job) != "" {
			field := set.Field + "metadata.annotations." + err.Key
			problems = append(problems, workload.Problem{Field: field, Text: err.Problem, Effect: workload.Waits})
		}
	}
	return problems
}

// AsQueue returns nil for an object that is no Queue, or is malformed.
func AsQueue(obj *unstructured.Unstructured) *scheduling.Queue {
	if obj.GroupVersionKind() != plan.Queues.GroupVersionKind {
		return nil
	}
	var queue scheduling.Queue
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &queue); err != nil {
		return nil
	}
	return &queue
}

// DefaultQueueOf returns "" unless the object is a Namespace that names a queue for its jobs.
func DefaultQueueOf(obj *unstructured.Unstructured) string {
	if obj.GroupVersionKind() != plan.Namespaces.GroupVersionKind {
		return ""
	}
	return obj.GetLabels()[gang.DefaultQueueLabel]
}

// PodSetsOf returns the pods that an object of the input would run on a local cluster.
func PodSetsOf(obj *unstructured.Unstructured) []workload.PodSet {
	if kind, job := decode(obj); kind != nil {
		return kind.PodSets(job)
	}
	if IsReplicated(obj) {
		return replicatedPods(obj)
	}
	switch obj.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Kind: "Pod"}:
		return onePodOf("", obj.Object)
	case schema.GroupKind{Group: "apps", Kind: "DaemonSet"}:
		template, _, _ := unstructured.NestedMap(obj.Object, "spec", "template")
		return onePodOf("spec.template.", template)
	default:
		return nil
	}
}

func onePodOf(field string, template map[string]any) []workload.PodSet {
	set := workload.PodSet{Field: field, Count: 1}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(template, &set.Template); err != nil {
		return nil
	}
	return []workload.PodSet{set}
}

// FromCronJob returns the Job that a CronJob would start now, or nil for any other object. In both batch/v1 and
// Volcano's API, the Job is of the CronJob's own group and version.
func FromCronJob(obj *unstructured.Unstructured) *unstructured.Unstructured {
	gvk := obj.GroupVersionKind().GroupVersion().WithKind("Job")
	if obj.GetKind() != "CronJob" || kinds.All.JobOf(gvk) == nil {
		return nil
	}
	template, _, _ := unstructured.NestedMap(obj.Object, "spec", "jobTemplate")
	job := &unstructured.Unstructured{Object: template}
	job.SetGroupVersionKind(gvk)
	job.SetNamespace(obj.GetNamespace())
	job.SetName("")
	job.SetGenerateName(strings.TrimSuffix(obj.GetName()+obj.GetGenerateName(), "-") + "-")
	return job
}
