package jobset

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// passingReasons are those of a set that goes on by itself.
var passingReasons = []tracking.Reason{tracking.PodTerminating, tracking.DependsOn, awaitsRestart, backOff}

// setView is how the commands show and change a JobSet.
type setView struct{ workload.Basic }

// Managed is false for a set without a queue, which is JobSet's alone. Its Jobs may still be Muster's.
func (v setView) Managed(obj plan.Object) bool { return v.Queue(obj) != "" }

func (v setView) Queue(obj plan.Object) string { return queueOf(obj.(*jobset.JobSet), v.Ticket(obj)) }

func (setView) Ticket(obj plan.Object) gang.Ticket {
	stored, _ := tracking.ReadLedger[ledger](obj)
	return stored.Ticket
}

func (v setView) RetryAt(obj plan.Object, _ time.Time) time.Time {
	return time.Unix(v.Ticket(obj).Until, 0)
}

func (v setView) Problems(obj plan.Object) []workload.Problem {
	return problemsOf(obj.(*jobset.JobSet), v.Managed(obj))
}

func (setView) PodSets(obj plan.Object) (sets []workload.PodSet) {
	set := obj.(*jobset.JobSet)
	for _, e := range entriesOf(set) {
		job := sampleJob(set, e, false)
		sets = append(sets, workload.PodSet{
			Field:    e.field() + "spec.template.",
			Template: job.Spec.Template,
			Topology: e.rulesOf(job),
			Count:    int(e.Replicas) * e.width,
		})
	}
	return sets
}

func samplesOf(obj plan.Object) (samples []workload.Sample) {
	set := obj.(*jobset.JobSet)
	for _, e := range entriesOf(set) {
		samples = append(samples, workload.Sample{Field: e.field(), Job: sampleJob(set, e, false)})
	}
	return samples
}

func (setView) Suspend(_ plan.Object, suspend bool) (workload.Request, error) {
	return workload.Request{Spec: plan.Fields{"suspend": suspend}}, nil
}

// Prepare hands over the set's Jobs. It also writes out the CRD's default of replicas, which Go would take for 0.
func (setView) Prepare(manifest *unstructured.Unstructured, managed bool) {
	unstructured.RemoveNestedField(manifest.Object, "spec", "managedBy")
	// The API server reports whatever has the wrong type here.
	field, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, "spec", "replicatedJobs")
	items, _ := field.([]any)
	for _, item := range items {
		replicated, is := item.(map[string]any)
		if !is {
			continue
		}
		if replicated["replicas"] == nil {
			replicated["replicas"] = int64(1)
		}
		if template, is := replicated["template"].(map[string]any); is {
			batchjob.Definition.Job.Prepare(&unstructured.Unstructured{Object: template}, managed)
		}
	}
}

// verdictOf returns nil for a set that has not finished.
func verdictOf(set *jobset.JobSet) *metav1.Condition {
	for _, final := range []jobset.JobSetConditionType{jobset.JobSetCompleted, jobset.JobSetFailed} {
		if meta.IsStatusConditionTrue(set.Status.Conditions, string(final)) {
			return meta.FindStatusCondition(set.Status.Conditions, string(final))
		}
	}
	return nil
}

// State counts the Jobs of the set's present attempt.
func (setView) State(obj plan.Object) workload.State {
	set := obj.(*jobset.JobSet)
	state := workload.State{
		Wanted:        successesWanted(set),
		Retries:       int(set.Status.Restarts),
		PriorityClass: priorityClassOf(set),
	}
	ready := false
	for _, counts := range set.Status.ReplicatedJobsStatus {
		state.Phase = "Running"
		state.Active += int(counts.Active)
		state.Succeeded += int(counts.Succeeded)
		state.Failed += int(counts.Failed)
		ready = ready || counts.Ready > 0
	}
	if restart := meta.FindStatusCondition(set.Status.Conditions, string(jobset.JobSetRestarting)); restart != nil {
		state.RetryCause = restartCause(restart)
	}
	if verdict := verdictOf(set); verdict != nil {
		return concluded(state, verdict)
	}
	state.Unready = state.Active > 0 && !ready
	switch cause := decision.CauseOf(set); {
	case suspended(set):
		state.Suspended = true
		state.Blocker = tracking.Blocker{Message: "it is suspended (spec.suspend is true)"}
	case slices.Contains(passingReasons, cause.Reason):
		state.Passing = cause
	default:
		state.Blocker = cause
	}
	return state
}

// restartCause is "" once the Jobs are ready again, since JobSet then overwrites the message.
func restartCause(restart *metav1.Condition) string {
	if restart.Status != metav1.ConditionTrue {
		return ""
	}
	return restart.Message
}

// successesWanted is 0 unless the set needs all its Jobs to succeed.
func successesWanted(set *jobset.JobSet) (jobs int) {
	policy := ptr.Deref(set.Spec.SuccessPolicy, jobset.SuccessPolicy{})
	if policy.Operator == jobset.OperatorAny || len(policy.TargetReplicatedJobs) > 0 {
		return 0
	}
	for _, e := range entriesOf(set) {
		jobs += int(e.Replicas)
	}
	return jobs
}

func concluded(state workload.State, verdict *metav1.Condition) workload.State {
	state.Outcome = workload.Succeeded
	if verdict.Type == string(jobset.JobSetFailed) {
		state.Outcome = workload.Failed
	}
	state.Phase = verdict.Type
	state.Reason = verdict.Reason
	state.Message = verdict.Message
	state.Ended = verdict.LastTransitionTime.Time
	state.Active = 0
	return state
}
