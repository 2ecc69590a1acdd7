package volcanojob

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// windingPhases has the phase on the way to each verdict. Failed has none.
var windingPhases = map[volcano.JobPhase]volcano.JobPhase{
	volcano.Aborted:    volcano.Aborting,
	volcano.Completed:  volcano.Completing,
	volcano.Terminated: volcano.Terminating,
}

// maxConditions bounds the list of phases that a job has been through.
const maxConditions = 50

func (p *pass) status() volcano.JobStatus {
	old := p.stored.Status
	status := p.counts()
	status.MinAvailable = p.job.Spec.MinAvailable
	status.Version = p.ledger.Version
	status.RetryCount = p.ledger.Retries
	status.Conditions = old.Conditions
	status.RunningDuration = old.RunningDuration
	status.ControlledResources = p.controlledResources()
	started := status.Running + status.Succeeded + status.Failed
	p.setState(&status, p.state(started))
	return status
}

// setState also records a change of phase in the conditions.
func (p *pass) setState(status *volcano.JobStatus, state volcano.JobState) {
	old := p.stored.Status
	status.State = state
	status.State.LastTransitionTime = old.State.LastTransitionTime
	if state.Phase == old.State.Phase {
		return
	}
	now := p.Timestamp()
	status.State.LastTransitionTime = now
	status.RunningDuration = &metav1.Duration{Duration: max(0, now.Sub(p.job.CreationTimestamp.Time))}
	kept := old.Conditions[max(0, len(old.Conditions)-maxConditions+1):]
	status.Conditions = append(slices.Clone(kept), volcano.JobCondition{Status: state.Phase, LastTransitionTime: &now})
}

// onlyReport adds a blocker to the stored status, and leaves the ledger and the pods as they are.
func (p *pass) onlyReport(blocker tracking.Blocker) plan.Plan {
	status := p.stored.Status
	p.setState(&status, blockedState(cmp.Or(status.State.Phase, volcano.Pending), blocker))
	p.writeStatus(status)
	return p.Plan
}

func (p *pass) writeStatus(status volcano.JobStatus) {
	old := p.stored.Status
	if equality.Semantic.DeepEqual(status, old) {
		return
	}
	// That a new job is pending can wait for the first write with more to say.
	justBegun := old.State.Phase == "" && status.State.Phase == volcano.Pending && status.State.Reason == ""
	if justBegun && len(p.Actions) > 0 && len(p.FailedEffects) == 0 {
		return
	}
	edited := *p.stored
	edited.Status = status
	write := plan.VolcanoJobs.WriteStatus(&edited)
	if old.State.Phase == "" {
		for _, gap := range Gaps(p.job) {
			write = write.Announcing(plan.Warning(p.stored, "NotHonoured", gap.String()))
		}
	}
	p.Plan.Then(write)
	onlyCountsDiffer := equality.Semantic.DeepEqual(status.State, old.State)
	p.Plan.Unhurried = len(p.Actions) == 0 && (justBegun || onlyCountsDiffer)
}

func (p *pass) counts() volcano.JobStatus {
	status := volcano.JobStatus{TaskStatusCount: map[string]volcano.TaskState{}}
	totals := map[corev1.PodPhase]*int32{
		corev1.PodPending:   &status.Pending,
		corev1.PodRunning:   &status.Running,
		corev1.PodSucceeded: &status.Succeeded,
		corev1.PodFailed:    &status.Failed,
	}
	for _, s := range p.slots {
		var phase corev1.PodPhase
		switch {
		case p.succeeded(s):
			phase = corev1.PodSucceeded
		case p.failed(s):
			phase = corev1.PodFailed
		case s.pod == nil:
			continue
		default:
			phase = s.pod.Status.Phase
		}
		if status.TaskStatusCount[s.task.Name].Phase == nil {
			status.TaskStatusCount[s.task.Name] = volcano.TaskState{Phase: map[corev1.PodPhase]int32{}}
		}
		status.TaskStatusCount[s.task.Name].Phase[phase]++
		total := cmp.Or(totals[phase], &status.Unknown)
		*total++
	}
	for _, pod := range p.pods {
		if tracking.Terminating(pod) {
			status.Terminating++
		}
	}
	return status
}

func (p *pass) state(started int32) volcano.JobState {
	if v := p.ledger.Verdict; v != nil {
		return p.windingState(v)
	}
	phase := volcano.Pending
	switch {
	case p.ledger.Retries > p.stored.Status.RetryCount, p.restarting() && p.midRestart():
		phase = volcano.Restarting
	case started >= p.job.Spec.MinAvailable:
		phase = volcano.Running
	}
	return blockedState(phase, p.Blocker())
}

func blockedState(phase volcano.JobPhase, blocker tracking.Blocker) volcano.JobState {
	return volcano.JobState{Phase: phase, Reason: string(blocker.Reason), Message: blocker.Message}
}

// shownBlocker returns the cause in the stored status.
func (p *pass) shownBlocker() tracking.Blocker {
	state := p.stored.Status.State
	return tracking.Blocker{Reason: tracking.Reason(state.Reason), Message: state.Message}
}

// windingState has the verdict's own phase only once no pod is held or running, and a live read finds none that the
// view lacks.
func (p *pass) windingState(v *verdict) volcano.JobState {
	state := volcano.JobState{Phase: v.Phase, Reason: v.Reason, Message: v.Message}
	shown := p.stored.Status
	if shown.State.Phase == v.Phase && shown.Version == p.ledger.Version {
		return state
	}
	if !slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return !tracking.Settled(pod) }) {
		for _, s := range p.slots {
			p.RequireNoUnseenPod(s.name)
		}
		return state
	}
	state.Phase = windingPhases[v.Phase]
	if state.Phase == "" || v.Reason == allFinished {
		state.Phase = cmp.Or(shown.State.Phase, volcano.Pending)
	}
	if failure, failing := tracking.BlockerOf(p.Snapshot); failing {
		return blockedState(state.Phase, failure)
	}
	return state
}

func (p *pass) controlledResources() map[string]string {
	resources := map[string]string{}
	for _, name := range p.plugins.Names() {
		resources["plugin-"+name] = name
	}
	for i := range p.job.Spec.Volumes {
		resources["volume-pvc-"+claimName(p.job, i)] = claimName(p.job, i)
	}
	return resources
}
