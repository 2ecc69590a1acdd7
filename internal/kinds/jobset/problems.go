package jobset

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// maxEntries keeps a Gang, which has a pod template for each, within what the API server stores.
const maxEntries = 128

// field is the path of the entry's template of a Job.
func (e entry) field() string { return fmt.Sprintf("spec.replicatedJobs[%d].template.", e.position) }

func waits(field, format string, args ...any) workload.Problem {
	return workload.Problem{Field: field, Text: fmt.Sprintf(format, args...), Effect: workload.Waits}
}

func ignored(field, text string) workload.Problem {
	return workload.Problem{Field: field, Text: text, Effect: workload.Ignored}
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
	problems = append(problems, misplacedTopology("", set.ObjectMeta)...)
	if queued {
		problems = append(problems, exclusiveProblems("", set.ObjectMeta)...)
	}
	for _, e := range entriesOf(set) {
		problems = append(problems, misplacedTopology(e.field(), e.Template.ObjectMeta)...)
		if queued {
			problems = append(problems, problemsInQueue(set, e)...)
		} else {
			problems = append(problems, problemsWithoutQueue(set, e)...)
		}
	}
	return problems
}

func problemsInQueue(set *jobset.JobSet, e entry) []workload.Problem {
	problems := slices.Concat(
		exclusiveProblems(e.field(), e.Template.ObjectMeta),
		exclusiveProblems(e.field()+"spec.template.", e.Template.Spec.Template.ObjectMeta),
	)
	if ptr.Deref(e.Template.Spec.ManagedBy, batchjob.ManagedBy) != batchjob.ManagedBy {
		const format = "must be %s, or the Jobs go around the queue"
		problems = append(problems, waits(e.field()+"spec.managedBy", format, batchjob.ManagedBy))
	}
	if metav1.HasLabel(e.Template.ObjectMeta, gang.QueueLabel) {
		field := e.field() + "metadata.labels." + gang.QueueLabel
		problems = append(problems, ignored(field, "the Jobs are in the queue of their set"))
	}
	if e.hasMinimum() {
		field := e.field() + "spec.scheduling.schedulingPolicy.gang.minCount"
		problems = append(problems, ignored(field, "a set in a queue requires all its pods"))
	}
	job := sampleJob(set, e, false)
	job.Spec.ManagedBy = new(batchjob.ManagedBy)
	metav1.SetMetaDataLabel(&job.ObjectMeta, gang.QueueLabel, "")
	return append(problems, e.problemsOf(job)...)
}

func (e entry) hasMinimum() bool {
	policy := ptr.Deref(e.Template.Spec.Scheduling, batchv1.JobSchedulingConfiguration{}).SchedulingPolicy
	return policy != nil && policy.Gang != nil && policy.Gang.MinCount != nil
}

// problemsWithoutQueue sends users to the label of the set, since one on each Job lets two sets deadlock.
func problemsWithoutQueue(set *jobset.JobSet, e entry) []workload.Problem {
	job := sampleJob(set, e, false)
	problems := e.problemsOf(job)
	if batchjob.QueueOf(job) != "" {
		return problems
	}
	topologyField := e.field() + batchjob.TopologyField(job)
	for i := range problems {
		if problems[i].Field == topologyField {
			problems[i].Text = "only a gang is placed by topology, so give the set the label " + gang.QueueLabel
		}
	}
	return problems
}

// problemsOf returns those of a sample of the entry's Jobs, at their fields in the set.
func (e entry) problemsOf(job *batchv1.Job) []workload.Problem {
	problems := batchjob.Definition.Job.Problems(job)
	for i := range problems {
		problems[i].Field = e.field() + problems[i].Field
	}
	return problems
}

// misplacedTopology is for the metadata of a set or a Job, where JobSet's own annotation of topology belongs.
func misplacedTopology(field string, metadata metav1.ObjectMeta) (problems []workload.Problem) {
	for _, key := range topology.AnnotationKeys {
		if metav1.HasAnnotation(metadata, key) {
			problems = append(problems, ignored(field+"metadata.annotations."+key, "is read only on a pod template"))
		}
	}
	return problems
}

func exclusiveProblems(field string, metadata metav1.ObjectMeta) []workload.Problem {
	if !metav1.HasAnnotation(metadata, jobset.ExclusiveKey) {
		return nil
	}
	const text = "exclusive topology starts the pods of a Job one after another, which a gang cannot; " +
		"ask for a slice of the size of one Job instead, with Kueue's annotations on the pod template"
	return []workload.Problem{waits(field+"metadata.annotations."+jobset.ExclusiveKey, text)}
}
