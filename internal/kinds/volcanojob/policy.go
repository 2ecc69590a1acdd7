package volcanojob

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// event is something that a policy may answer. That of a whole job has no slot or pod.
type event struct {
	name bus.Event
	slot *slot
	pod  *corev1.Pod
}

// compareEvents puts a completion before a failure of the same second: workers often fail because their leader has
// finished.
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
		return "pod " + e.slot.name + " failed"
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
	named := slices.Contains(eventsOf(policy), e.name) || slices.Contains(eventsOf(policy), bus.AnyEvent)
	return named && (e.name != bus.PodPendingEvent || policy.Timeout != nil)
}

// policyFor returns nil if no policy has anything to do. Events come only while there is nothing to resume.
func (p *pass) policyFor(e event) *volcano.LifecyclePolicy {
	policies := p.job.Spec.Policies
	if e.slot != nil {
		policies = slices.Concat(e.slot.task.Policies, policies)
	}
	if i := slices.IndexFunc(policies, e.matches); i >= 0 && policies[i].Action != bus.ResumeJobAction {
		return &policies[i]
	}
	return nil
}

// react answers Commands, then events, then timers. An action on the whole job overtakes all that follows.
func (p *pass) react(events []event) {
	version := p.ledger.Version
	p.obeyCommands()
	overtaken := func() bool { return p.ledger.Verdict != nil || p.ledger.Version != version }
	for _, e := range slices.Concat(events, p.standingEvents()) {
		// An earlier event's restart has dealt with this pod.
		superseded := e.name != bus.PodEvictedEvent && e.slot != nil && e.slot.pod == nil
		if policy := p.policyFor(e); policy != nil && !overtaken() && !superseded {
			p.answer(e, policy)
		}
	}
	p.ledger.Timers = slices.DeleteFunc(p.ledger.Timers, p.cancelled)
	for !overtaken() && p.fireTimer() {
	}
}

// standingEvents are states and not changes. The action that answers one also ends it.
func (p *pass) standingEvents() (events []event) {
	if lost := p.gang.TakenBack; lost != nil && lost.Status.Reason != gang.NotCreated {
		events = append(events, event{name: bus.JobUnknownEvent})
	}
	for _, t := range p.job.Spec.Tasks {
		restarts := 0
		var worst *slot
		for _, s := range p.byTask[t.Name] {
			if s.pod == nil || !tracking.Active(s.pod) {
				continue
			}
			if s.pod.Status.Phase == corev1.PodPending {
				events = append(events, event{name: bus.PodPendingEvent, slot: s, pod: s.pod})
			}
			restarts += tracking.Restarts(s.pod)
			if worst == nil || tracking.Restarts(s.pod) > tracking.Restarts(worst.pod) {
				worst = s
			}
		}
		if worst != nil && restarts >= int(t.MaxRetry) {
			events = append(events, event{name: bus.TaskFailedEvent, slot: worst, pod: worst.pod})
		}
	}
	return events
}

func (p *pass) answer(e event, policy *volcano.LifecyclePolicy) {
	switch {
	case e.name == bus.PodPendingEvent:
		// The pod itself is the timer.
		if !p.due(e.pod.CreationTimestamp.Add(policy.Timeout.Duration)) {
			return
		}
	case policy.Timeout != nil && policy.Timeout.Duration > 0:
		p.startTimer(e, policy)
		return
	}
	p.perform(policy.Action, e.slot, string(e.name), fmt.Sprint(e))
}

// due reports whether a time has come, and otherwise looks again then.
func (p *pass) due(t time.Time) bool {
	if t.After(p.snapshot.Now) {
		p.result.RecheckBy(t)
	}
	return !t.After(p.snapshot.Now)
}
