package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/test/script"
)

// process is one run of the controller. It stands in for internal/controller's queue and reflectors.
type process struct {
	engine  *engine.Engine
	watches []*watch
	queue   []engine.Task
	timers  map[engine.Task]time.Time
	// current is the pass whose code is running.
	current *pass
	// deposedAt is zero while it leads.
	deposedAt time.Time
}

func (p *process) deposed() bool { return !p.deposedAt.IsZero() }

// boot starts a controller. A list that allows it is served from a cache that is stale by so many writes.
func (w *World) boot(staleBy int) {
	p := &process{timers: map[engine.Task]time.Time{}}
	choice := kinds.Choice{Presence: func(resource *plan.Resource) plan.Presence {
		if w.server.Serves(resource) {
			return plan.Present
		}
		return plan.Absent
	}}
	w.boots++
	p.engine = engine.New(engine.Config{
		API:         wire{process: p, server: w.server.As(engine.FieldManager)},
		Reconcilers: w.witness.watching(choice.Reconcilers(w.defaults)),
		Leader:      fmt.Sprint("leader-", w.boots),
		Now:         w.clock,
		Wake:        p.wake,
		Panicked:    func(err error) { w.fail("panic", "%v", err) },
		Spread:      func(n int, run func(int)) { p.current.spread(n, run) },
		Emit:        w.emit,
		Observe:     func(_ plan.Effect, outcome plan.Outcome) { w.Reached["outcome "+string(outcome)]++ },
	})
	for _, resource := range p.engine.Resources() {
		s := &watch{resource: resource, feed: p.engine.Feed(resource), mustList: true, staleBy: staleBy}
		p.watches = append(p.watches, s)
	}
	w.leader = p
}

func (w *World) emit(event plan.Event) {
	if action, _, _ := strings.Cut(event.Message, ","); event.Reason == "ExecuteAction" {
		w.Reached["action "+action]++
	}
	w.noteWarning(event)
	w.stage.Observe(script.Events.Resource, script.EventOf(event, engine.FieldManager), false)
}

func (p *process) wake(task engine.Task) {
	if !slices.Contains(p.queue, task) {
		p.queue = append(p.queue, task)
	}
}

// wakeAt keeps the earlier of two times, as the work queue does.
func (p *process) wakeAt(task engine.Task, at time.Time) {
	if earlier, set := p.timers[task]; !at.IsZero() && (!set || at.Before(earlier)) {
		p.timers[task] = at
	}
}

func (p *process) fireTimers(now time.Time) {
	var due []engine.Task
	for task, at := range p.timers {
		if !at.After(now) {
			due = append(due, task)
			delete(p.timers, task)
		}
	}
	slices.SortFunc(due, func(a, b engine.Task) int {
		return cmp.Or(
			cmp.Compare(a.Reconciler.Name(), b.Reconciler.Name()),
			cmp.Compare(a.Key.String(), b.Key.String()),
		)
	})
	for _, task := range due {
		p.wake(task)
	}
}

func (p *process) nextTimer() (time.Time, bool) {
	if p == nil || len(p.timers) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(slices.Collect(maps.Values(p.timers)), time.Time.Compare), true
}

// startable returns the queued tasks that have no pass under way.
func (w *World) startable() []engine.Task {
	if w.leader == nil || !w.leader.engine.Synced() {
		return nil
	}
	w.leader.fireTimers(w.now)
	return slices.DeleteFunc(slices.Clone(w.leader.queue), func(task engine.Task) bool {
		return slices.ContainsFunc(w.passes, func(p *pass) bool { return p.process == w.leader && p.task == task })
	})
}

// crash kills the leader. The requests that it has sent may still land.
func (w *World) crash() {
	w.passes = slices.DeleteFunc(w.passes, func(p *pass) bool {
		if p.process != w.leader {
			return false
		}
		if p.request.write() && !p.request.answered {
			w.delay(p.request)
		}
		p.abandon()
		return true
	})
	w.leader = nil
}
