package follow

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
)

// afterAnnotation holds a job back until another has started. It is NAME, or NAMESPACE/NAME.
const afterAnnotation = "muster.dev/submit-after"

// follows reports whether a job's annotation names the other.
func follows(job, other *unstructured.Unstructured) bool {
	reference := job.GetAnnotations()[afterAnnotation]
	if !strings.Contains(reference, "/") {
		reference = job.GetNamespace() + "/" + reference
	}
	return other.GetName() != "" && reference == other.GetNamespace()+"/"+other.GetName()
}

func isHeldBack(job *unstructured.Unstructured) bool {
	_, annotated := job.GetAnnotations()[afterAnnotation]
	return annotated
}

// CheckOrder allows a job to follow only one that is earlier in the input, which rules cycles out.
func CheckOrder(items []submit.Item) (obstacles []manifest.Obstacle) {
	for i, item := range items {
		isFollowed := func(other submit.Item) bool { return other.Kind != nil && follows(item.Object, other.Object) }
		if item.Kind != nil && isHeldBack(item.Object) && !slices.ContainsFunc(items[:i], isFollowed) {
			problem := fmt.Sprintf("no earlier job of the input is %q", item.Object.GetAnnotations()[afterAnnotation])
			const remedy = "Name a job that stands before this one, as NAME or NAMESPACE/NAME."
			obstacles = append(obstacles, item.Obstacle("metadata.annotations."+afterAnnotation, problem, remedy))
		}
	}
	return obstacles
}

// predecessorsOf returns the jobs that a new one waits for. Jobs of different kinds can share a name.
func predecessorsOf(job *Job, earlier []*Job) []*Job {
	if !isHeldBack(job.Object) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(earlier), func(other *Job) bool { return !follows(job.Object, other.Object) })
}

func (j *Job) awaitsPredecessor() bool {
	return slices.ContainsFunc(j.predecessors, func(other *Job) bool { return !other.started })
}
