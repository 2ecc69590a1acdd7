package workload

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/admission"
)

// Problem is a field that Muster ignores, unless it makes the job fail or wait.
type Problem struct {
	Field, Text  string
	Fatal, Waits bool
}

// decodeJob returns a nil kind for what is no job, or does not decode. The API server names that fault better.
func decodeJob(obj *unstructured.Unstructured) (*Kind, plan.Object) {
	if kind := KindOf(obj.GroupVersionKind()); kind != nil {
		if typed, err := kind.Decode(obj); err == nil {
			return kind, typed
		}
	}
	return nil, nil
}

// ProblemsOf returns those of any object of the input.
func ProblemsOf(obj *unstructured.Unstructured) (problems []Problem) {
	if kind, job := decodeJob(obj); kind != nil && kind.Check != nil {
		return kind.Check(job)
	}
	var queue scheduling.Queue
	if obj.GroupVersionKind() == plan.Queues.GroupVersionKind &&
		runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &queue) == nil {
		for _, field := range admission.IgnoredFields(&queue) {
			problems = append(problems, Problem{Field: field, Text: "Muster does not honour this"})
		}
	}
	return problems
}

// QueueOf returns "" unless the object is a job in a queue.
func QueueOf(obj *unstructured.Unstructured) string {
	if kind, job := decodeJob(obj); kind != nil {
		return kind.Queue(job)
	}
	return ""
}
