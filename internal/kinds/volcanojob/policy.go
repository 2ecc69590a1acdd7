package volcanojob

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// event is something that a policy may answer. An event of the whole job has no slot and no pod.
type event struct {
	name bus.Event
	slot *slot
	pod  *corev1.Pod
	// unstarted is set if the event is about pods that never got to run. No policy may then spend a retry on it.
	unstarted bool
}

// compareEvents orders events by time. Within one second a completion comes before a failure, because workers
// often fail when their leader has finished.
func compareEvents(a, b event) int {
	return cmp.Or(tracking.FinishTime(a.pod).Compare(tracking.FinishTime(b.pod)), cmp.Compare(b.name, a.name))
}

func (e event) String() string {
	switch e.name {
	case bus.JobUnknownEvent:
		return "part of the gang could not be scheduled"
	case bus.TaskCompletedEvent:
		return "task " + e.slot.task.Name + " completed"
	case bus.TaskFailedEvent:
		return "the containers of task " + e.slot.task.Name + " restarted too often"
	case bus.PodEvictedEvent:
		return "pod " + e.slot.name + " was evicted"
	case bus.PodPendingEvent:
		return "pod " + e.slot.name + " stayed pending"
	default:
		return failureOf(e.slot)
	}
}

func eventsOf(policy volcano.LifecyclePolicy) []bus.Event {
	if policy.Event == "" || slices.Contains(policy.Events, policy.Event) {
		return policy.Events
	}
	return append(slices.Clone(policy.Events), policy.Event)
}

func (e event) matches(policy volcano.LifecyclePolicy) bool {
	if policy.ExitCode != nil {
		if e.name != bus.PodFailedEvent || len(e.pod.Status.ContainerStatuses) == 0 {
			return false
		}
		exit := e.pod.Status.ContainerStatuses[0].State.Terminated
		return exit != nil && exit.ExitCode == *policy.ExitCode
	}
	if e.name == bus.PodPendingEvent && policy.Timeout == nil {
		return false
	}
	return slices.Contains(eventsOf(policy), e.name) || slices.Contains(eventsOf(policy), bus.AnyEvent)
}

// policyFor returns the policy that answers an event, or nil if the first that matches has nothing to do.
func (p *pass) policyFor(e event) *volcano.LifecyclePolicy {
	policies := p.job.Spec.Policies
	if e.slot != nil {
		policies = slices.Concat(e.slot.task.Policies, policies)
	}
	i := slices.IndexFunc(policies, e.matches)
	// Events come only while there is nothing to resume.
	if i < 0 || policies[i].Action == bus.ResumeJobAction {
		return nil
	}
	if restarts := verdictOf[policies[i].Action] == ""; restarts && e.unstarted {
		return nil
	}
	return &policies[i]
}

// react answers Commands, then events, then timers. An action on the whole job overtakes all that follows.
func (p *pass) react(events []event) {
	version := p.ledger.Version
	overtaken := func() bool { return p.ledger.Verdict != nil || p.ledger.Version != version }
	p.obeyCommands()
	for _, e := range slices.Concat(events, p.standingEvents()) {
		if policy := p.policyFor(e); policy != nil && !overtaken() && !e.superseded() {
			p.answer(e, policy)
		}
	}
	p.ledger.Timers = slices.DeleteFunc(p.ledger.Timers, p.cancelled)
	for !overtaken() {
		i := slices.IndexFunc(p.ledger.Timers, func(t timer) bool { return p.Reached(t.end()) })
		if i < 0 {
			break
		}
		p.fireTimer(i)
	}
	for _, t := range p.ledger.Timers {
		p.WakeAt(t.end())
	}
}

// superseded reports whether the restart for an earlier event has already replaced the event's pod.
// An evicted pod has always been replaced.
func (e event) superseded() bool {
	return e.pod != nil && e.slot.pod == nil && e.name != bus.PodEvictedEvent
}

// standingEvents returns the events that are states, and not changes. The action that answers one also ends it.
func (p *pass) standingEvents() []event {
	events := p.takeBackEvents()
	for i := range p.job.Spec.Tasks {
		t := &p.job.Spec.Tasks[i]
		events = append(events, p.pendingEvents(t)...)
		events = append(events, p.restartEvents(t)...)
	}
	return events
}

// takeBackEvents returns Unknown if the gang has just been taken back while part of it was on nodes.
func (p *pass) takeBackEvents() []event {
	lost := p.Gang.TakenBack
	bound := func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !tracking.Ended(pod) }
	if lost == nil || gang.EvictedWhole(lost.Status) {
		return nil
	}
	if lost.Status.Reason == gang.NotCreated || !slices.ContainsFunc(p.pods, bound) {
		return nil
	}
	return []event{{name: bus.JobUnknownEvent, unstarted: lost.Status.Reason != gang.SeatLost}}
}

// pendingEvents returns PodPending for the pods that would be pending under Volcano too. A pod that is gated or
// recalled is pending only by Muster's doing.
func (p *pass) pendingEvents(t *volcano.TaskSpec) (events []event) {
	for _, s := range p.byTask[t.Name] {
		pod := s.pod
		pending := pod != nil && tracking.Active(pod) && pod.Status.Phase == corev1.PodPending
		if pending && !tracking.Gated(pod) && !p.Gang.Recalls(pod) {
			unbound := pod.Spec.NodeName == ""
			events = append(events, event{name: bus.PodPendingEvent, slot: s, pod: pod, unstarted: unbound})
		}
	}
	if s := p.slotWithoutRoom(t); s != nil {
		events = append(events, event{name: bus.PodPendingEvent, slot: s, unstarted: true})
	}
	return events
}

// slotWithoutRoom returns a slot of the task that has no pod because it fits on no node, or nil. Volcano would
// have created that pod and left it pending. It creates none for a job that waits in its queue.
func (p *pass) slotWithoutRoom(t *volcano.TaskSpec) *slot {
	if p.Gang.Displaced() {
		// A victim's wait is Muster's doing, and must not end the job.
		return nil
	}
	set := p.Gang.Set(t.Name)
	if why, _ := p.Gang.Blocker(); why.Reason != tracking.NoRoom || set == nil || set.Deferred {
		return nil
	}
	for _, s := range p.byTask[t.Name] {
		if s.pod == nil && !p.finished(s) && set.Seats[s.index] == "" {
			return s
		}
	}
	return nil
}

// restartEvents returns TaskFailed, about the pod with the most restarts, if the task's containers have had too many.
func (p *pass) restartEvents(t *volcano.TaskSpec) []event {
	restarts := 0
	var worst *slot
	for _, s := range p.byTask[t.Name] {
		if s.pod == nil || !tracking.Active(s.pod) || p.Gang.Evicts(s.pod) {
			continue
		}
		restarts += tracking.Restarts(s.pod)
		if worst == nil || tracking.Restarts(s.pod) > tracking.Restarts(worst.pod) {
			worst = s
		}
	}
	if worst == nil || restarts < int(t.MaxRetry) {
		return nil
	}
	return []event{{name: bus.TaskFailedEvent, slot: worst, pod: worst.pod}}
}

// answer performs a policy's action, now or when its timeout is over.
func (p *pass) answer(e event, policy *volcano.LifecyclePolicy) {
	if e.name == bus.PodPendingEvent && e.pod != nil {
		// The pod's age serves as the timer.
		end := e.pod.CreationTimestamp.Add(policy.Timeout.Duration)
		p.WakeAt(end)
		if !p.Reached(end) {
			return
		}
	} else if policy.Timeout != nil && policy.Timeout.Duration > 0 {
		p.startTimer(e, policy)
		return
	}
	p.perform(policy.Action, e.slot, string(e.name), e.String())
}
