package volcanojob

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
)

// startTimer leaves one that is already running for the same thing as it is.
func (p *pass) startTimer(e event, policy *volcano.LifecyclePolicy) {
	next := timer{
		Event:  e.name,
		Action: policy.Action,
		Due:    p.snapshot.Now.Add(policy.Timeout.Duration + time.Second - 1).Unix(),
	}
	if e.slot != nil {
		next.Task = e.slot.task.Name
		next.Index = e.slot.index
	}
	if !slices.ContainsFunc(p.ledger.Timers, func(t timer) bool {
		return t.Event == next.Event && t.Task == next.Task && (t.Index == next.Index || t.Event == bus.TaskFailedEvent)
	}) {
		p.ledger.Timers = append(p.ledger.Timers, next)
	}
}

func (p *pass) slotOfTimer(t timer) *slot {
	if slots := p.byTask[t.Task]; t.Index >= 0 && t.Index < len(slots) {
		return slots[t.Index]
	}
	return nil
}

// cancelled reports whether what started a timer has passed.
func (p *pass) cancelled(t timer) bool {
	switch s := p.slotOfTimer(t); {
	case t.Event == bus.JobUnknownEvent:
		return p.ledger.TakeBacks == 0
	case s == nil:
		return true
	case t.Event == bus.PodFailedEvent, t.Event == bus.PodEvictedEvent:
		return p.succeeded(s) || (s.pod != nil && s.pod.Status.Phase == corev1.PodRunning)
	default:
		return false
	}
}

func (p *pass) fireTimer() bool {
	i := slices.IndexFunc(p.ledger.Timers, func(t timer) bool { return p.due(time.Unix(t.Due, 0)) })
	if i < 0 {
		return false
	}
	t := p.ledger.Timers[i]
	p.ledger.Timers = slices.Delete(p.ledger.Timers, i, i+1)
	e := event{name: t.Event, slot: p.slotOfTimer(t)}
	p.perform(t.Action, e.slot, string(t.Event), fmt.Sprint(e, ", and its timeout has passed"))
	return true
}
