// Package engine carries out the plans of reconcilers. It is the only controller code that
// writes, and the only one that knows about staleness, conflicts and retries.
package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// Task is one key of one reconciler.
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
	// Panicked is told of a panic in an index or a watch callback. It must not call the engine.
	Panicked func(error)
}

// Engine runs passes. Passes over different tasks may run at once; the caller must
// not overlap two over the same task. Nothing in its memory is needed for safety
// after a restart, because a new engine starts from a consistent read.
type Engine struct {
	config Config
	view   *view
	// started is set by the first pass.
	started atomic.Bool
	traffic traffic

	mu     sync.Mutex
	states map[Task]*retryState
}

// New returns an engine with an empty view.
func New(config Config) *Engine {
	return &Engine{config: config, view: newView(config), states: map[Task]*retryState{}}
}

// Pass decides once about a task and carries out the plan. It returns when to run the
// next pass unless a change wakes the task sooner: zero for never, but never zero after an error.
func (e *Engine) Pass(ctx context.Context, task Task) (next time.Time, err error) {
	e.started.Store(true)
	e.traffic.passes.Add(1)
	defer e.traffic.passes.Add(-1)
	state := e.takeState(task)
	defer e.keepState(task, state)
	failuresBefore := len(state.failures)
	decided, err := e.decideAndAct(ctx, task, state)
	switch {
	case err != nil:
		decided.RecheckBy(state.backOff(e.config.Now()))
	case len(state.failures) < failuresBefore:
		// The reconciler may have reported the failures, and must get to take that back.
		decided.RecheckBy(e.config.Now())
	}
	return decided.Recheck, err
}

func (e *Engine) decideAndAct(ctx context.Context, task Task, state *retryState) (plan.Plan, error) {
	if err := e.readFailedTargets(ctx, state); err != nil {
		e.warnOfFailures(state)
		return plan.Plan{}, err
	}
	decidedAt := e.config.Now()
	snapshot := e.view.snapshot()
	snapshot.key = task.Key
	decided, err := e.decide(task, snapshot, state)
	if err != nil {
		e.warnOfNoDecision(snapshot.subject, err, state)
		return plan.Plan{}, err
	}
	mayWait := decided.Unhurried && len(state.failures) == 0
	if until, yields := e.traffic.yield(task, mayWait, e.config.Now()); yields {
		decided.RecheckBy(until)
		return decided, nil
	}
	results := e.execute(ctx, decided, state.resting(e.config.Now()))
	if slices.ContainsFunc(results, result.answersDryRun) {
		// No watch reports a dry run.
		decided.RecheckBy(e.config.Now())
	}
	err = state.learn(results, e.config.Now())
	decided.RecheckBy(state.nextIsolatedRetry(decidedAt))
	e.warnOfFailures(state)
	return decided, err
}

func (e *Engine) decide(task Task, snapshot *reader, state *retryState) (decided plan.Plan, err error) {
	// One object that trips a reconciler must not stop the others.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("deciding panicked: %v\n%s", cause, debug.Stack())
		}
		if snapshot.unlisted != nil {
			err = fmt.Errorf("the controller has not been able to list %s", snapshot.unlisted.GroupResource())
		}
	}()
	return task.Reconciler.Decide(plan.Snapshot{
		View:          snapshot,
		Key:           task.Key,
		Now:           e.config.Now(),
		Leader:        e.config.Leader,
		FailedEffects: state.failedEffects(),
		DryRuns:       state.dryRuns,
	}), nil
}

func (e *Engine) takeState(task Task) *retryState {
	e.mu.Lock()
	defer e.mu.Unlock()
	state, kept := e.states[task]
	if !kept {
		return &retryState{}
	}
	delete(e.states, task)
	return state
}

func (e *Engine) keepState(task Task, state *retryState) {
	if state.empty() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.states[task] = state
}
