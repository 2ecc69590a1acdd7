package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"muster.dev/muster/internal/core/plan"
)

// result is what became of an effect. It has no outcome if the effect was not tried.
type result struct {
	effect  *plan.Effect
	outcome plan.Outcome
	err     error
	// reply is kept only for a dry run.
	reply plan.Object
}

// answersDryRun is true for a refusal too, since that is what the dry run was to find out. A conflict, as on
// a quota's status, says nothing about the object.
func (r result) answersDryRun() bool {
	return r.effect.Verb == plan.DryRun && (r.outcome == plan.Applied || r.outcome == plan.Refused)
}

func (r result) failed() bool { return r.err != nil && !r.answersDryRun() }

func (r result) incomplete() bool { return r.outcome == "" || r.failed() }

func (r result) wrote() bool {
	reads := r.effect.Verb == plan.Confirm || r.effect.Verb == plan.DryRun
	// A deposit counts as applied each time that it is repeated.
	repeats := r.effect.IsFence || r.effect.Verb == plan.Deposit
	return r.outcome == plan.Applied && !reads && !repeats
}

func (r result) fences(f *failure) bool {
	return r.outcome == plan.Applied && r.effect.IsFence && f.effect.Isolated && !f.IsFence
}

// execute runs a plan, and returns a result for each of its effects. It leaves resting effects alone.
func (e *Engine) execute(ctx context.Context, decided plan.Plan, resting map[rest]bool) []result {
	var results []result
	proceed := true
	for _, step := range decided.Steps {
		first := len(results)
		for i := range step {
			results = append(results, result{effect: &step[i]})
		}
		if proceed {
			e.executeStep(ctx, results[first:], resting)
			proceed = !slices.ContainsFunc(results[first:], result.incomplete)
		}
	}
	return results
}

func (e *Engine) executeStep(ctx context.Context, step []result, resting map[rest]bool) {
	// What refuses one create, such as a quota, would refuse the hundreds behind it too.
	var createRefused atomic.Bool
	e.config.Spread(len(step), func(i int) {
		r := &step[i]
		isCreate := r.effect.Verb == plan.Create
		rests := resting[rest{target: r.effect.Target, isFence: r.effect.IsFence}]
		if rests || (isCreate && createRefused.Load()) {
			return
		}
		if r.effect.Verb == plan.DryRun {
			r.reply, r.err = e.config.API.DryRun(ctx, r.effect.Target, r.effect.Object)
		} else {
			r.err = e.perform(ctx, r.effect)
		}
		r.outcome = classify(r.effect.Verb, r.err)
		if isCreate && r.outcome == plan.Refused {
			createRefused.Store(true)
		}
		e.report(*r)
	})
}

func (e *Engine) report(r result) {
	e.config.Observe(*r.effect, r.outcome)
	switch {
	case r.outcome == plan.Applied:
		for _, event := range r.effect.Events {
			e.config.Emit(event)
		}
	case r.outcome == plan.Refused && r.effect.OnRefusal != nil && !namespaceEnding(r.err):
		event := *r.effect.OnRefusal
		event.Message += ": " + r.err.Error()
		e.config.Emit(event)
	}
}
