// Package engine carries out the plans of kinds. It is the only controller code that
// writes, and the only one that knows about staleness, conflicts and retries.
package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// Task is one key of one kind.
type Task struct {
	Reconciler plan.Reconciler
	Key        plan.Key
}

// Config is what an engine runs on. All fields are required.
type Config struct {
	API         API
	Reconcilers []plan.Reconciler
	Now         func() time.Time
	// Leader must differ from that of every earlier engine on the cluster.
	Leader string
	// Wake asks for a pass over a task. It must not block or call the engine.
	Wake func(Task)
	// Spread calls run for 0 to n-1, in any order or at once, and returns when all have.
	Spread func(n int, run func(i int))
	// Emit sends an event, on a best-effort basis.
	Emit func(plan.Event)
	// Observe is told the outcome of every effect.
	Observe func(plan.Effect, plan.Outcome)
}

// Engine runs passes. Passes over different tasks may run at once; the caller must
// not overlap two over the same task. Nothing in its memory is needed for safety
// after a restart, because a new engine starts from a consistent read.
type Engine struct {
	config Config
	view   *view

	mu       sync.Mutex
	troubles map[Task]*trouble
	traffic  traffic
}

// New returns an engine with an empty view.
func New(config Config) *Engine {
	return &Engine{config: config, view: newView(config.Reconcilers, config.Wake), troubles: map[Task]*trouble{}}
}

var errNotSynced = errors.New("the view has not been listed yet")

// Pass decides once about a task and carries out the plan. It returns when to run the
// next pass unless a change wakes the task sooner: zero for never, but never zero after an error.
func (e *Engine) Pass(ctx context.Context, task Task) (next time.Time, err error) {
	e.traffic.passes.Add(1)
	defer e.traffic.passes.Add(-1)
	trouble := e.takeTrouble(task)
	hadFailures := len(trouble.failures) > 0
	decided, err := e.decideAndAct(ctx, task, trouble)
	switch {
	case err != nil:
		decided.RecheckBy(e.config.Now().Add(trouble.nextDelay()))
		e.keepTrouble(task, trouble)
	case hadFailures:
		// The kind may have reported the failures, and must get to take that back.
		decided.RecheckBy(e.config.Now())
	}
	return decided.Recheck, err
}

func (e *Engine) decideAndAct(ctx context.Context, task Task, trouble *trouble) (plan.Plan, error) {
	if !e.Synced() {
		return plan.Plan{}, errNotSynced
	}
	if err := e.resolveDoubts(ctx, trouble); err != nil {
		return plan.Plan{}, err
	}
	decided, err := e.decide(task, trouble.failures)
	if err != nil {
		return plan.Plan{}, err
	}
	if until, yields := e.traffic.yield(task, decided.Unhurried && len(trouble.failures) == 0, e.config.Now()); yields {
		decided.RecheckBy(until)
		return decided, nil
	}
	results := e.execute(ctx, decided)
	return decided, trouble.learn(results, e.config.Now())
}

func (e *Engine) decide(task Task, failures []plan.FailedEffect) (decided plan.Plan, err error) {
	e.view.mu.RLock()
	defer e.view.mu.RUnlock()
	// One object that trips a kind must not stop the others.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("deciding panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return task.Reconciler.Decide(
		plan.Snapshot{
			View:          e.view.stores,
			Key:           task.Key,
			Now:           e.config.Now(),
			Leader:        e.config.Leader,
			FailedEffects: failures,
		},
	), nil
}

func (e *Engine) takeTrouble(task Task) *trouble {
	e.mu.Lock()
	defer e.mu.Unlock()
	t, ok := e.troubles[task]
	if !ok {
		return &trouble{}
	}
	delete(e.troubles, task)
	return t
}

func (e *Engine) keepTrouble(task Task, t *trouble) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.troubles[task] = t
}
