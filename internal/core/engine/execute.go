package engine

import (
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"muster.dev/muster/internal/core/plan"
)

// result is what became of an effect. It has no outcome if the effect was not tried.
type result struct {
	effect  *plan.Effect
	outcome plan.Outcome
	err     error
}

// execute runs a plan, and returns a result for each of its effects.
func (e *Engine) execute(ctx context.Context, decided plan.Plan) []result {
	var results []result
	proceed := true
	for _, step := range decided.Steps {
		first := len(results)
		for i := range step {
			results = append(results, result{effect: &step[i]})
		}
		if proceed {
			e.executeStep(ctx, results[first:])
			proceed = !slices.ContainsFunc(results[first:], func(r result) bool { return r.outcome != plan.Applied })
		}
	}
	return results
}

func (e *Engine) executeStep(ctx context.Context, step []result) {
	// What refuses one create, such as a quota, would refuse the hundreds behind it too.
	var createRefused atomic.Bool
	e.config.Spread(len(step), func(i int) {
		r := &step[i]
		isCreate := r.effect.Verb == plan.Create
		if isCreate && createRefused.Load() {
			return
		}
		r.err = e.perform(ctx, r.effect)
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
	case r.outcome == plan.Refused && r.effect.OnRefusal != nil && !apierrors.HasStatusCause(r.err, corev1.NamespaceTerminatingCause):
		event := *r.effect.OnRefusal
		event.Message += ": " + r.err.Error()
		e.config.Emit(event)
	}
}
