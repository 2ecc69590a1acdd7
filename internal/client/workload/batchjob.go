package workload

import (
	"math"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/batchjob"
)

// unreachableLimit is a number of restarts that would take days.
const unreachableLimit = 1000

var batchJob = Kind{
	Resource: plan.Jobs.Resource,
	Names:    []string{"job", "jobs"},
	RetryAt:  func(obj plan.Object, now time.Time) time.Time { return batchjob.RetryAt(obj.(*batchv1.Job), now) },
	Prepare:  prepareJob,
	PodSets: func(obj plan.Object) []PodSet {
		spec := obj.(*batchv1.Job).Spec
		count := min(ptr.Deref(spec.Parallelism, 1), ptr.Deref(spec.Completions, math.MaxInt32))
		return []PodSet{{Field: "spec.template.", Template: spec.Template, Count: int(count)}}
	},
	Queue: func(obj plan.Object) string { return batchjob.QueueOf(obj.(*batchv1.Job)) },
	State: func(obj plan.Object) State { return jobState(obj.(*batchv1.Job)) },
}

func prepareJob(obj *unstructured.Unstructured, managed bool) {
	unstructured.RemoveNestedField(obj.Object, "spec", "managedBy")
	if managed {
		// This fails only if spec is no object, which the API server reports.
		_ = unstructured.SetNestedField(obj.Object, batchjob.ManagedBy, "spec", "managedBy")
	}
	if manual, _, _ := unstructured.NestedBool(obj.Object, "spec", "manualSelector"); manual {
		return
	}
	// An exported Job carries what the server generated for the original.
	for _, label := range []string{batchv1.ControllerUidLabel, "controller-uid", batchv1.JobNameLabel, "job-name"} {
		for _, path := range []string{"spec.selector.matchLabels", "spec.template.metadata.labels", "metadata.labels"} {
			if path != "metadata.labels" || strings.HasSuffix(label, "uid") {
				unstructured.RemoveNestedField(obj.Object, append(strings.Split(path, "."), label)...)
			}
		}
	}
}

// JobFromCronJob returns the Job that a batch/v1 CronJob would start now, or nil for any other object.
func JobFromCronJob(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if obj.GroupVersionKind() != batchv1.SchemeGroupVersion.WithKind("CronJob") {
		return nil
	}
	template, _, _ := unstructured.NestedMap(obj.Object, "spec", "jobTemplate")
	job := &unstructured.Unstructured{Object: template}
	job.SetGroupVersionKind(plan.Jobs.GroupVersionKind)
	job.SetNamespace(obj.GetNamespace())
	job.SetName("")
	job.SetGenerateName(strings.TrimSuffix(obj.GetName()+obj.GetGenerateName(), "-") + "-")
	return job
}

func jobState(job *batchv1.Job) State {
	status := job.Status
	s := State{
		Active: int(status.Active), Succeeded: int(status.Succeeded), Failed: int(status.Failed),
		Suspended:         ptr.Deref(job.Spec.Suspend, false),
		Unready:           status.Active > 0 && ptr.Deref(status.Ready, 1) == 0,
		Wanted:            int(ptr.Deref(job.Spec.Completions, 0)),
		ToleratesRestarts: ptr.Deref(job.Spec.BackoffLimit, 0) >= unreachableLimit,
	}
	if status.StartTime != nil {
		s.Phase = "Running"
		if seconds := job.Spec.ActiveDeadlineSeconds; seconds != nil {
			s.Deadline = status.StartTime.Add(time.Duration(min(*seconds, math.MaxInt32)) * time.Second)
		}
	}
	if failed := ptr.Deref(status.FailedIndexes, ""); failed != "" {
		s.Notes = append(s.Notes, "failed indexes: "+failed)
	}
	if ptr.Deref(job.Spec.Parallelism, 1) == 0 {
		s.Hold = "its spec.parallelism is 0"
	}
	for _, c := range status.Conditions {
		if c.Status == corev1.ConditionTrue {
			s.takeIn(c)
		}
	}
	return s
}

func (s *State) takeIn(c batchv1.JobCondition) {
	switch c.Type {
	case batchv1.JobSuspended:
		s.Phase = "Suspended"
		s.Hold = "it is suspended (spec.suspend is true)"
	case batchjob.Blocked:
		s.Hold = c.Message
	case batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget:
		s.Phase = "Finishing"
		s.Reason = c.Reason
		s.Message = c.Message
		s.Hold = ""
	case batchv1.JobComplete:
		s.Phase = string(c.Type)
		s.Outcome = Succeeded
		s.Ended = c.LastTransitionTime.Time
	case batchv1.JobFailed:
		s.Phase = string(c.Type)
		s.Outcome = Failed
		s.Ended = c.LastTransitionTime.Time
	}
}
