package volcanojob

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

func (t timer) end() time.Time { return time.Unix(t.Due, 0) }

// NextTimeout returns when the first of a job's running policy timeouts ends, or zero.
func NextTimeout(job *volcano.Job) time.Time {
	l, _ := tracking.ReadLedger[ledger](job)
	if len(l.Timers) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(l.Timers, func(a, b timer) int { return cmp.Compare(a.Due, b.Due) }).end()
}

// startTimer puts off a policy's action, unless a timer is already running for the same thing.
func (p *pass) startTimer(e event, policy *volcano.LifecyclePolicy) {
	// The ledger has whole seconds, and a timeout must not end early.
	end := p.Now.Add(policy.Timeout.Duration).Add(time.Second - 1)
	next := timer{Event: e.name, Action: policy.Action, Due: end.Unix()}
	if e.slot != nil {
		next.Task = e.slot.task.Name
		next.Index = e.slot.index
	}
	if !slices.ContainsFunc(p.ledger.Timers, next.sameSubject) {
		p.ledger.Timers = append(p.ledger.Timers, next)
	}
}

func (t timer) sameSubject(other timer) bool {
	onePerTask := t.Event == bus.TaskFailedEvent || t.Event == bus.PodPendingEvent
	return t.Event == other.Event && t.Task == other.Task && (onePerTask || t.Index == other.Index)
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
		return p.ledger.TakeBacks == 0 || p.justEvicted()
	case s == nil:
		return true
	case t.Event == bus.PodPendingEvent:
		return p.slotWithoutRoom(s.task) == nil
	case t.Event == bus.PodFailedEvent, t.Event == bus.PodEvictedEvent:
		replaced := p.succeeded(s) || (s.pod != nil && s.pod.Status.Phase == corev1.PodRunning)
		evicted := p.justEvicted() || (s.pod != nil && p.Gang.Evicts(s.pod))
		return replaced || (evicted && !p.failed(s))
	default:
		return false
	}
}

// justEvicted reports whether this decision has found the whole gang evicted. A timer that waits for a pod to be
// replaced would then run out only for that.
func (p *pass) justEvicted() bool {
	return p.Gang.TakenBack != nil && gang.EvictedWhole(p.Gang.TakenBack.Status)
}

func (p *pass) fireTimer(i int) {
	t := p.ledger.Timers[i]
	p.ledger.Timers = slices.Delete(p.ledger.Timers, i, i+1)
	e := event{name: t.Event, slot: p.slotOfTimer(t)}
	p.perform(t.Action, e.slot, string(t.Event), e.String()+", and its timeout has passed")
}
