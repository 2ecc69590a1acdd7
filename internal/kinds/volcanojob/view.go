package volcanojob

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// jobView is how the commands show and change a Volcano Job.
type jobView struct{ workload.Basic }

// asStored returns a job that may come from a manifest as the controller would see it: with defaults and a name.
func asStored(obj plan.Object) *volcano.Job {
	job := WithDefaults(obj.(*volcano.Job))
	job.Name = workload.NameOrSample(job)
	return job
}

func (jobView) Ticket(job plan.Object) gang.Ticket {
	ticket, _ := tracking.ReadLedger[gang.Ticket](job)
	return ticket
}

func (v jobView) Queue(job plan.Object) string { return queueOf(asStored(job), v.Ticket(job)) }

func (v jobView) RetryAt(job plan.Object, _ time.Time) time.Time {
	return time.Unix(v.Ticket(job).Until, 0)
}

func (jobView) PodSets(obj plan.Object) (sets []workload.PodSet) {
	job := asStored(obj)
	valid := len(Validate(job)) == 0
	for i := range job.Spec.Tasks {
		task := &job.Spec.Tasks[i]
		set := workload.PodSet{Field: fmt.Sprintf("spec.tasks[%d].template.", i), Template: *task.Template.DeepCopy()}
		spec := &set.Template.Spec
		spec.PriorityClassName = cmp.Or(spec.PriorityClassName, job.Spec.PriorityClassName)
		if valid {
			set.Count = int(task.Replicas)
			set.Sample = SamplePod(job, task)
			set.Topology = topologyRules(&job.Spec, task)
			// A plugin may supply the command.
			for c := range spec.Containers {
				spec.Containers[c].Command = set.Sample.Spec.Containers[c].Command
			}
		}
		sets = append(sets, set)
	}
	return sets
}

func (jobView) Problems(obj plan.Object) (problems []workload.Problem) {
	job := asStored(obj)
	for _, err := range Validate(job) {
		problems = append(problems, workload.Problem{Field: err.Field, Text: err.ErrorBody(), Effect: workload.Fails})
	}
	for _, gap := range Gaps(job) {
		problem := workload.Problem{Field: gap.Field, Text: gap.Problem, Effect: workload.Ignored}
		if gap.Hard {
			problem.Effect = workload.Waits
		}
		problems = append(problems, problem)
	}
	return problems
}

func (jobView) Suspend(job plan.Object, suspend bool) (workload.Request, error) {
	action := bus.ResumeJobAction
	if suspend {
		action = bus.AbortJobAction
	}
	target := metav1.NewControllerRef(job, plan.VolcanoJobs.GroupVersionKind)
	// Blocking the job's deletion would need a right that users lack.
	target.BlockOwnerDeletion = nil
	request := &bus.Command{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       job.GetNamespace(),
			GenerateName:    job.GetName() + "-",
			OwnerReferences: []metav1.OwnerReference{*target},
		},
		Action:       string(action),
		TargetObject: target,
	}
	return workload.Request{Resource: plan.Commands.Resource, Object: request}, nil
}

func (jobView) State(obj plan.Object) workload.State {
	job := asStored(obj)
	status := job.Status
	l, _ := tracking.ReadLedger[ledger](job)
	state := workload.State{
		Phase:             string(status.State.Phase),
		Transition:        transitions[status.State.Phase],
		PriorityClass:     job.Spec.PriorityClassName,
		Active:            int(status.Pending + status.Running),
		Succeeded:         int(status.Succeeded),
		Failed:            int(status.Failed),
		Wanted:            Size(&job.Spec),
		Retries:           int(status.RetryCount),
		RetryCause:        l.RestartCause,
		Deadline:          NextTimeout(job),
		ToleratesRestarts: !limitsRestarts(job),
	}
	state.Started = firstRun(status)
	if status.RetryCount > 0 {
		state.Notes = append(state.Notes, fmt.Sprintf("retries: %d", status.RetryCount))
	}
	switch reason := tracking.Reason(status.State.Reason); {
	case Final(status.State.Phase):
		state.Outcome = workload.Failed
		if status.State.Phase == volcano.Completed {
			state.Outcome = workload.Succeeded
		}
		state.Reason = status.State.Reason
		state.Message = status.State.Message
		state.Ended = status.State.LastTransitionTime.Time
	case status.State.Phase == volcano.Aborted:
		state.Suspended = true
		if slices.Contains(policyEvents, bus.Event(reason)) {
			state.GaveUp = true
			state.Reason = status.State.Reason
			state.Message = status.State.Message
		}
		state.Blocker = tracking.Blocker{Message: "it is aborted, because " + status.State.Message}
	case l.Verdict != nil:
		state.Transition = transitions[l.Verdict.Phase]
		state.Reason = l.Verdict.Reason
		state.Message = l.Verdict.Message
		if reason.IsFailedEffect() {
			state.Blocker = tracking.Blocker{Reason: reason, Message: status.State.Message}
		}
	case reason == tracking.PodTerminating:
		state.Passing = tracking.Blocker{Reason: reason, Message: status.State.Message}
	case state.Wanted == 0 && status.State.Message == "":
		state.Blocker = tracking.Blocker{Message: "all its tasks have 0 replicas"}
	default:
		state.Blocker = tracking.Blocker{Reason: reason, Message: status.State.Message}
	}
	return state
}

// firstRun is zero if the job's conditions show no run.
func firstRun(status volcano.JobStatus) time.Time {
	for _, condition := range status.Conditions {
		if condition.Status == volcano.Running && condition.LastTransitionTime != nil {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

// transitions has the phases in which pods are being stopped, and those of the verdicts that lead to them.
var transitions = map[volcano.JobPhase]workload.Category{
	volcano.Restarting:  workload.Restarting,
	volcano.Aborting:    workload.Suspended,
	volcano.Aborted:     workload.Suspended,
	volcano.Completing:  workload.Completing,
	volcano.Completed:   workload.Completing,
	volcano.Terminating: workload.Failing,
	volcano.Terminated:  workload.Failing,
	volcano.Failed:      workload.Failing,
}

// limitsRestarts reports whether a policy acts on a container that keeps restarting.
func limitsRestarts(job *volcano.Job) bool {
	policies := slices.Clone(job.Spec.Policies)
	for _, task := range job.Spec.Tasks {
		policies = append(policies, task.Policies...)
	}
	return slices.ContainsFunc(policies, func(policy volcano.LifecyclePolicy) bool {
		events := append(slices.Clone(policy.Events), policy.Event)
		return slices.Contains(events, bus.TaskFailedEvent) || slices.Contains(events, bus.AnyEvent)
	})
}
