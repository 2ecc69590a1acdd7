package jobset

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// maxEntries keeps a Gang, which has a pod template for each, within what the API server stores.
const maxEntries = 128

// field is the path of the entry's template of a Job.
func (e entry) field() string { return fmt.Sprintf("spec.replicatedJobs[%d].template.", e.position) }

func waits(field, format string, args ...any) workload.Problem {
	return workload.Problem{Field: field, Text: fmt.Sprintf(format, args...), Effect: workload.Waits}
}

// sizeProblems bounds all other work on a set in a queue.
func sizeProblems(set *jobset.JobSet) []workload.Problem {
	const field = "spec.replicatedJobs"
	entries := entriesOf(set)
	if len(entries) > maxEntries {
		return []workload.Problem{waits(field, "a set in a queue may have at most %d of them", maxEntries)}
	}
	pods := 0
	for _, e := range entries {
		pods += min(int(e.Replicas)*max(1, e.width), gang.MaxSize+1)
	}
	if pods > gang.MaxSize {
		return []workload.Problem{waits(field, "a set in a queue may have at most %d pods", gang.MaxSize)}
	}
	return nil
}

// problemsOf has those of the set's Jobs too, which a queue makes parts of a gang.
func problemsOf(set *jobset.JobSet, queued bool) (problems []workload.Problem) {
	if tooLarge := sizeProblems(set); queued && len(tooLarge) > 0 {
		return tooLarge
	}
	if manager := ptr.Deref(set.Spec.ManagedBy, jobset.JobSetControllerName); manager == batchjob.ManagedBy {
		const text = "keeps JobSet's controller from making any Job; it belongs in the template of each Job"
		problems = append(problems, waits("spec.managedBy", text))
	} else if queued && manager != jobset.JobSetControllerName {
		problems = append(problems, waits("spec.managedBy", "a set in a queue must be left to JobSet's controller"))
	}
	if queued {
		problems = append(problems, exclusiveProblems("", set.ObjectMeta)...)
	}
	for _, e := range entriesOf(set) {
		job := sampleJob(set, e, false)
		if queued {
			problems = append(problems, entryProblems(e)...)
			job.Spec.ManagedBy = new(batchjob.ManagedBy)
			metav1.SetMetaDataLabel(&job.ObjectMeta, gang.QueueLabel, "")
		}
		for _, problem := range batchjob.Definition.Job.Problems(job) {
			problem.Field = e.field() + problem.Field
			problems = append(problems, problem)
		}
	}
	return problems
}

// entryProblems are for a set in a queue.
func entryProblems(e entry) []workload.Problem {
	problems := exclusiveProblems(e.field(), e.Template.ObjectMeta)
	if ptr.Deref(e.Template.Spec.ManagedBy, batchjob.ManagedBy) != batchjob.ManagedBy {
		const format = "must be %s, or the Jobs go around the queue"
		problems = append(problems, waits(e.field()+"spec.managedBy", format, batchjob.ManagedBy))
	}
	if _, labelled := e.Template.Labels[gang.QueueLabel]; labelled {
		field := e.field() + "metadata.labels." + gang.QueueLabel
		problems = append(problems, workload.Problem{Field: field, Text: "the Jobs are in the queue of their set"})
	}
	return problems
}

func exclusiveProblems(field string, metadata metav1.ObjectMeta) []workload.Problem {
	if !metav1.HasAnnotation(metadata, jobset.ExclusiveKey) {
		return nil
	}
	const text = "exclusive topology starts the pods of a Job one after another, which a gang cannot; " +
		"ask for a topology with Kueue's annotations instead"
	return []workload.Problem{waits(field+"metadata.annotations."+jobset.ExclusiveKey, text)}
}
