package audit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
)

var restartActions = []bus.Action{
	bus.RestartJobAction,
	bus.RestartTaskAction,
	bus.RestartPartitionAction,
	bus.RestartPodAction,
}

func (j *volcanoLife) countNames(holds func(*replica) bool) int32 {
	names := map[string]bool{}
	for _, r := range those(j.pods, holds) {
		names[r.Name] = true
	}
	return int32(len(names))
}

func (j *volcanoLife) checkCounts(before volcano.JobStatus) {
	status := j.Status
	if most := j.countNames(func(r *replica) bool { return r.everSucceeded && !r.late }); status.Succeeded > most {
		j.about(j.last)(ExactCounts, "succeeded is %d, and only %d pods have succeeded", status.Succeeded, most)
	}
	if most := j.countNames(func(r *replica) bool { return r.everFailed && !r.late }); status.Failed > most {
		j.about(j.last)(ExactCounts, "failed is %d, and only %d pods have failed", status.Failed, most)
	}
	if status.RetryCount <= before.RetryCount {
		return
	}
	causes := j.restartCommands + j.takeBacks.withoutEvictions()
	for _, r := range j.pods {
		for _, event := range r.possibleEvents() {
			if slices.Contains(restartActions, j.policyFor(r, event).Action) {
				causes++
			}
		}
	}
	switch report := j.about(j.last); {
	case int(status.RetryCount) <= causes:
		return
	case j.wasVictim:
		report(
			EvictionsPayOff,
			"the job was evicted, and has spent %d retries for %d causes",
			status.RetryCount,
			causes,
		)
	default:
		report(ExactCounts, "the job has restarted %d times, for at most %d causes", status.RetryCount, causes)
	}
}

// checkEventOfVictim finds a policy that has acted on an event which only an eviction could have raised.
func (j *volcanoLife) checkEventOfVictim(before volcano.JobState) {
	event := bus.Event(j.Status.State.Reason)
	if !j.wasVictim || j.Status.State.Reason == before.Reason {
		return
	}
	raised := slices.ContainsFunc(j.pods, func(r *replica) bool { return slices.Contains(r.possibleEvents(), event) })
	ofPod := event == bus.PodEvictedEvent || event == bus.PodFailedEvent
	if (ofPod && !raised) || (event == bus.JobUnknownEvent && j.takeBacks.withoutEvictions() == 0) {
		j.about(j.last)(EvictionsPayOff, "the job was evicted, and a policy took that for %s", event)
	}
}

func (r *replica) possibleEvents() []bus.Event {
	restarted := slices.ContainsFunc(r.containers(), func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	forgiven := r.job.costsNothing(r.UID)
	disrupted := hasCondition(r.Pod, corev1.DisruptionTarget) && !forgiven
	happened := map[bus.Event]bool{
		bus.PodFailedEvent:     r.everFailed && (r.ownEnd != nil || r.evicted) && !forgiven,
		bus.PodEvictedEvent:    r.evicted || disrupted,
		bus.TaskCompletedEvent: r.everSucceeded,
		bus.TaskFailedEvent:    restarted,
		bus.PodPendingEvent:    true,
	}
	return those(slices.Sorted(maps.Keys(happened)), func(event bus.Event) bool { return happened[event] })
}

// exitedWith goes by the first container, as Volcano does.
func (r *replica) exitedWith(code int32) bool {
	if len(r.Status.ContainerStatuses) == 0 {
		return false
	}
	exit := r.Status.ContainerStatuses[0].State.Terminated
	return exit != nil && exit.ExitCode == code
}

// policyFor returns a zero policy if none matches.
func (j *volcanoLife) policyFor(r *replica, event bus.Event) volcano.LifecyclePolicy {
	policies := j.Spec.Policies
	for i, t := range j.Spec.Tasks {
		if taskName(j.Job, i) == r.task() {
			policies = slices.Concat(t.Policies, policies)
		}
	}
	for _, p := range policies {
		events := append(slices.Clone(p.Events), p.Event)
		byCode := event == bus.PodFailedEvent && p.ExitCode != nil && r.exitedWith(*p.ExitCode)
		if (byCode || slices.Contains(events, event) || slices.Contains(events, bus.AnyEvent)) &&
			(event != bus.PodPendingEvent || p.Timeout != nil) {
			return p
		}
	}
	return volcano.LifecyclePolicy{}
}
