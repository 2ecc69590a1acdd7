package jobflow

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/kinds/workload"
)

// flowView is how the commands show a JobFlow.
type flowView struct{ workload.Basic }

func (flowView) Problems(obj plan.Object) []workload.Problem {
	f := obj.(*flow.JobFlow)
	problems := validate(f)
	for i, step := range f.Spec.Flows {
		if step.DependsOn != nil && step.DependsOn.Probe != nil {
			const text = "has no effect, as under Volcano: a step waits until its targets have completed"
			problems = append(problems, workload.Problem{Field: stepField(i) + ".dependsOn.probe", Text: text})
		}
	}
	return problems
}

func (flowView) Suspend(plan.Object, bool) (workload.Request, error) {
	return workload.Request{}, errors.New("a flow cannot pause; suspend or resume the job of its current step")
}

func (flowView) State(obj plan.Object) workload.State {
	f := obj.(*flow.JobFlow)
	status := f.Status
	state := workload.State{
		Phase:     string(status.State.Phase),
		Succeeded: len(status.CompletedJobs),
		Failed:    len(status.FailedJobs) + len(status.TerminatedJobs),
		Wanted:    len(f.Spec.Flows),
	}
	if !final(status.State.Phase) {
		state.Active = len(status.JobStatusList) - state.Succeeded - state.Failed
		state.Unready = state.Active > 0 && len(status.RunningJobs) == 0
		state.Blocker = decision.CauseOf(f)
		return state
	}
	state.Outcome = workload.Succeeded
	if status.State.Phase == flow.Failed {
		state.Outcome = workload.Failed
	}
	state.Ended = lastEnd(f)
	if l, _ := tracking.ReadLedger[ledger](f); l.Verdict != nil && l.Verdict.At > 0 {
		state.Reason = l.Verdict.Reason
		state.Message = l.Verdict.Message
		state.Ended = time.Unix(l.Verdict.At, 0)
	}
	return state
}

// lastEnd stands in for the time of a verdict that Muster has not given.
func lastEnd(f *flow.JobFlow) time.Time {
	last := f.CreationTimestamp.Time
	for _, job := range f.Status.JobStatusList {
		if job.EndTimestamp.After(last) {
			last = job.EndTimestamp.Time
		}
	}
	return last
}

func stepsOf(obj plan.Object, template func(name string) plan.Object) (steps []workload.Step) {
	f := obj.(*flow.JobFlow)
	if len(validate(f)) > 0 {
		return nil
	}
	for i, step := range f.Spec.Flows {
		made := workload.Step{Field: stepField(i), Template: step.Name}
		if found, exists := template(step.Name).(*flow.JobTemplate); exists {
			made.Job, made.Err = sampleJob(f, step, found)
		}
		steps = append(steps, made)
	}
	return steps
}

func sampleJob(f *flow.JobFlow, step flow.Flow, template *flow.JobTemplate) (plan.Object, error) {
	spec, err := specOf(step, template)
	if err != nil {
		return nil, err
	}
	metadata := metav1.ObjectMeta{Namespace: f.Namespace, Name: workload.NameOrSample(f) + "-" + step.Name}
	job := &volcano.Job{ObjectMeta: metadata, Spec: spec}
	if err := checkPatch(step, template, job); err != nil {
		return nil, err
	}
	return job, nil
}
