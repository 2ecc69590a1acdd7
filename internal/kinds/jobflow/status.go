package jobflow

import (
	"maps"
	"slices"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	flow "volcano.sh/apis/pkg/apis/flow/v1alpha1"

	"muster.dev/muster/internal/kinds/child"
	"muster.dev/muster/internal/kinds/volcanojob"
)

// status follows from the stored ledger and the jobs. What it has said of a job that is gone stays.
func (p *pass) status() flow.JobFlowStatus {
	stored := p.flow.Status
	entries := map[string]flow.JobStatus{}
	for _, entry := range stored.JobStatusList {
		entries[entry.Name] = entry
	}
	status := flow.JobFlowStatus{Conditions: map[string]flow.Condition{}}
	for _, step := range slices.Sorted(maps.Keys(p.ledger.Steps)) {
		name := jobName(p.flow, step)
		job := p.jobOf(step)
		// A ledger that is rebuilt takes each job of the status for one that has started.
		if job != nil && child.Withheld(job) {
			continue
		}
		entry := entries[name]
		condition := stored.Conditions[name]
		if job != nil {
			entry = entryOf(job)
			condition = conditionOf(job)
		}
		entry.Name = name
		if outcome := p.ledger.Steps[step].Outcome; volcanojob.Final(outcome) {
			entry.State = outcome
		} else if outcome == lost {
			entry.State = ""
		}
		condition.Phase = entry.State
		status.Conditions[name] = condition
		add(&status, entry)
	}
	status.State.Phase = p.phase(status)
	return status
}

func entryOf(job *volcano.Job) flow.JobStatus {
	state := job.Status.State
	entry := flow.JobStatus{
		State:          state.Phase,
		StartTimestamp: job.CreationTimestamp,
		RestartCount:   job.Status.RetryCount,
	}
	if state.Phase == "" {
		entry.State = volcano.Pending
	}
	if volcanojob.Final(state.Phase) {
		entry.EndTimestamp = state.LastTransitionTime
	}
	return entry
}

func conditionOf(job *volcano.Job) flow.Condition {
	return flow.Condition{
		CreateTimestamp: job.CreationTimestamp,
		RunningDuration: job.Status.RunningDuration,
		TaskStatusCount: job.Status.TaskStatusCount,
	}
}

// add files a job as Volcano does, which has no list for the phases in between.
func add(status *flow.JobFlowStatus, entry flow.JobStatus) {
	list := &status.UnKnowJobs
	switch entry.State {
	case volcano.Pending:
		list = &status.PendingJobs
	case volcano.Running:
		list = &status.RunningJobs
	case volcano.Completed:
		list = &status.CompletedJobs
	case volcano.Failed:
		list = &status.FailedJobs
	case volcano.Terminated:
		list = &status.TerminatedJobs
	}
	*list = append(*list, entry.Name)
	status.JobStatusList = append(status.JobStatusList, entry)
}

func (p *pass) phase(status flow.JobFlowStatus) flow.Phase {
	switch {
	case p.ledger.Verdict != nil:
		return p.ledger.Verdict.Phase
	case p.flow.Status.State.Phase == flow.Running, len(status.PendingJobs) < len(status.JobStatusList):
		return flow.Running
	default:
		return flow.Pending
	}
}
