package batchjob

import (
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// unreachableLimit is a number of restarts that would take days.
const unreachableLimit = 1000

// jobView is how the commands show and change a Job.
type jobView struct{ workload.Basic }

func (jobView) Managed(job plan.Object) bool { return Managed(job.(*batchv1.Job)) }

func (jobView) Queue(job plan.Object) string { return QueueOf(job.(*batchv1.Job)) }

func (jobView) Problems(obj plan.Object) []workload.Problem {
	job := obj.(*batchv1.Job)
	if !Managed(job) {
		return nil
	}
	r := requestOf(job, false)
	if QueueOf(job) == "" {
		return r.unsupported(false)
	}
	return append(r.invalid(), r.unsupported(true)...)
}

func (jobView) Ticket(job plan.Object) gang.Ticket { return ticketOf(job.(*batchv1.Job)) }

func (jobView) RetryAt(job plan.Object, now time.Time) time.Time {
	return RetryAt(job.(*batchv1.Job), now)
}

func (jobView) PodSets(job plan.Object) []workload.PodSet {
	spec := job.(*batchv1.Job).Spec
	rules := request{job: job.(*batchv1.Job)}.topologyRules()
	return []workload.PodSet{{Field: "spec.template.", Template: spec.Template, Count: Width(&spec), Topology: rules}}
}

func (jobView) Suspend(_ plan.Object, suspend bool) (workload.Request, error) {
	return workload.Request{Spec: plan.Fields{"suspend": suspend}}, nil
}

func (jobView) Prepare(manifest *unstructured.Unstructured, managed bool) {
	fields := manifest.Object
	unstructured.RemoveNestedField(fields, "spec", "managedBy")
	if managed {
		// This fails only if spec is no object, which the API server reports.
		_ = unstructured.SetNestedField(fields, ManagedBy, "spec", "managedBy")
	}
	if manual, _, _ := unstructured.NestedBool(fields, "spec", "manualSelector"); manual {
		return
	}
	// An exported Job carries the labels that the API server generated for the original.
	for _, label := range []string{batchv1.ControllerUidLabel, "controller-uid", batchv1.JobNameLabel, "job-name"} {
		unstructured.RemoveNestedField(fields, "spec", "selector", "matchLabels", label)
		unstructured.RemoveNestedField(fields, "spec", "template", "metadata", "labels", label)
	}
	unstructured.RemoveNestedField(fields, "metadata", "labels", batchv1.ControllerUidLabel)
	unstructured.RemoveNestedField(fields, "metadata", "labels", "controller-uid")
}

func (jobView) State(obj plan.Object) workload.State {
	job := obj.(*batchv1.Job)
	status := job.Status
	state := workload.State{
		Active:            int(status.Active),
		Succeeded:         int(status.Succeeded),
		Failed:            int(status.Failed),
		Suspended:         ptr.Deref(job.Spec.Suspend, false),
		Unready:           status.Active > 0 && ptr.Deref(status.Ready, 1) == 0,
		Wanted:            int(ptr.Deref(job.Spec.Completions, 0)),
		ToleratesRestarts: ptr.Deref(job.Spec.BackoffLimit, 0) >= unreachableLimit,
		ReplacesStopping:  spec{JobSpec: &job.Spec}.replacesTerminating(),
		PriorityClass:     job.Spec.Template.Spec.PriorityClassName,
	}
	if status.StartTime != nil {
		state.Phase = "Running"
		state.Started = status.StartTime.Time
		if seconds := job.Spec.ActiveDeadlineSeconds; seconds != nil {
			state.Deadline = status.StartTime.Add(time.Duration(min(*seconds, math.MaxInt32)) * time.Second)
			state.Expiry = state.Deadline
		}
	}
	if failed := ptr.Deref(status.FailedIndexes, ""); failed != "" {
		state.Notes = append(state.Notes, "failed indexes: "+failed)
	}
	if ptr.Deref(job.Spec.Parallelism, 1) == 0 {
		state.Blocker = tracking.Blocker{Message: "its spec.parallelism is 0"}
	}
	for _, condition := range status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			showCondition(&state, condition)
		}
	}
	if status.CompletionTime != nil {
		state.Ended = status.CompletionTime.Time
	}
	if state.Reason == batchv1.JobReasonFailedIndexes || state.Reason == batchv1.JobReasonMaxFailedIndexesExceeded {
		// The API server validates the list.
		state.BlamedIndexes, _ = intset.Parse(ptr.Deref(status.FailedIndexes, ""))
	}
	return state
}

func showCondition(state *workload.State, condition batchv1.JobCondition) {
	switch condition.Type {
	case batchv1.JobSuspended:
		state.Phase = "Suspended"
		state.Blocker = tracking.Blocker{Message: "it is suspended (spec.suspend is true)"}
	case Blocked:
		state.Blocker = tracking.Blocker{Reason: tracking.Reason(condition.Reason), Message: condition.Message}
	case batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget:
		state.Phase = "Finishing"
		state.Transition = workload.Completing
		if condition.Type == batchv1.JobFailureTarget {
			state.Transition = workload.Failing
		}
		state.Reason = condition.Reason
		state.Message = condition.Message
		state.Blocker = tracking.Blocker{}
	case batchv1.JobComplete:
		state.Phase = string(condition.Type)
		state.Outcome = workload.Succeeded
		state.Ended = condition.LastTransitionTime.Time
	case batchv1.JobFailed:
		state.Phase = string(condition.Type)
		state.Outcome = workload.Failed
		state.Ended = condition.LastTransitionTime.Time
	}
}
