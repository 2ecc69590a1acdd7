package volcanojob

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// windingPhases has the phase on the way to each verdict. Failed has none.
var windingPhases = map[volcano.JobPhase]volcano.JobPhase{
	volcano.Aborted: volcano.Aborting, volcano.Completed: volcano.Completing, volcano.Terminated: volcano.Terminating,
}

// maxConditions bounds the list of phases that a job has been through.
const maxConditions = 50

func (p *pass) status() volcano.JobStatus {
	old := p.stored.Status
	now := metav1.NewTime(p.snapshot.Now.Truncate(time.Second))
	status := p.counts()
	status.MinAvailable = p.job.Spec.MinAvailable
	status.Version = p.ledger.Version
	status.RetryCount = p.ledger.Retries
	status.Conditions = old.Conditions
	status.RunningDuration = old.RunningDuration
	status.ControlledResources = p.controlledResources()
	status.State = p.state(status.Running + status.Succeeded + status.Failed)
	status.State.LastTransitionTime = old.State.LastTransitionTime
	if status.State.Phase != old.State.Phase {
		status.State.LastTransitionTime = now
		status.RunningDuration = &metav1.Duration{Duration: max(0, now.Sub(p.job.CreationTimestamp.Time))}
		status.Conditions = slices.Concat(
			old.Conditions[max(0, len(old.Conditions)-maxConditions+1):],
			[]volcano.JobCondition{{Status: status.State.Phase, LastTransitionTime: &now}},
		)
	}
	return status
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
		*cmp.Or(totals[phase], &status.Unknown)++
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
		return volcano.JobState{Phase: p.windingPhase(v), Reason: v.Reason, Message: v.Message}
	}
	state := volcano.JobState{Phase: volcano.Pending}
	switch {
	case p.ledger.Retries > p.stored.Status.RetryCount, p.restarting() && p.midRestart():
		state.Phase = volcano.Restarting
	case started >= p.job.Spec.MinAvailable:
		state.Phase = volcano.Running
	}
	why := p.blocker()
	state.Reason = string(why.Reason)
	state.Message = why.Message
	return state
}

func (p *pass) blocker() tracking.Blocker {
	if why, blocked := tracking.BlockerOf(p.snapshot); blocked {
		// Each status write brings on a retry, so an error whose text keeps changing would drive a loop.
		if shown := p.stored.Status.State; shown.Reason == string(why.Reason) {
			why.Message = shown.Message
		}
		return why
	}
	if why, blocked := p.gang.Blocker(); blocked && p.waiting.Reason != "NameTaken" {
		return why
	}
	return p.waiting
}

// windingPhase is the verdict's own only once no pod is held or running, and a live read finds none that the view
// lacks.
func (p *pass) windingPhase(v *verdict) volcano.JobPhase {
	shown := p.stored.Status.State.Phase
	busy := slices.ContainsFunc(
		p.pods,
		func(pod *corev1.Pod) bool { return tracking.Held(pod) || !tracking.Ended(pod) },
	)
	switch interim := windingPhases[v.Phase]; {
	case shown == v.Phase && p.stored.Status.Version == p.ledger.Version:
		return shown
	case busy && (interim == "" || v.Reason == allFinished):
		return cmp.Or(shown, volcano.Pending)
	case busy:
		return interim
	}
	for _, s := range p.slots {
		if key := (plan.Key{Namespace: p.job.Namespace, Name: s.name}); plan.Pods.Get(p.snapshot.View, key) == nil {
			p.confirmations = append(p.confirmations, plan.Pods.ConfirmAbsent(key))
		}
	}
	return v.Phase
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
