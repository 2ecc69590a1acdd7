package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

const (
	firstRetryDelay = 5 * time.Millisecond
	maxRetryDelay   = 15 * time.Second
)

// trouble is what the engine remembers of a task from a failed pass until one succeeds.
type trouble struct {
	delay    time.Duration
	failures []plan.FailedEffect
	// doubts are the objects that the view may have wrong. Even a refusal leaves one:
	// quota runs before the name check, so it may be refusing the echo of our own create.
	doubts []plan.Ref
}

func (t *trouble) nextDelay() time.Duration {
	t.delay = min(max(2*t.delay, firstRetryDelay), maxRetryDelay)
	return t.delay
}

// PassError says why a pass failed, by its first failed effect.
type PassError struct {
	plan.FailedEffect
	// Others is how many more effects failed.
	Others int
}

func (e *PassError) Error() string {
	text := fmt.Sprintf("%s %s: %s", e.Verb, e.Target, e.Message)
	if e.Others > 0 {
		text += fmt.Sprintf(" (and %d more)", e.Others)
	}
	return text
}

// learn records the results of a plan, and returns an error if any effect failed.
func (t *trouble) learn(results []result, now time.Time) error {
	earlier := make(map[plan.Ref]plan.FailedEffect, len(t.failures))
	for _, failed := range t.failures {
		earlier[failed.Target] = failed
	}
	t.failures = nil
	var failure *PassError
	for _, r := range results {
		failed, known := earlier[r.effect.Target]
		switch {
		case r.err != nil:
			if !known {
				failed.Since = now
			}
			failed.Verb = r.effect.Verb
			failed.Target = r.effect.Target
			failed.Outcome = r.outcome
			failed.Message = r.err.Error()
			failed.Invalid = r.outcome == plan.Refused && apierrors.IsInvalid(r.err)
			t.failures = append(t.failures, failed)
			if r.effect.Verb != plan.Deposit {
				t.doubts = append(t.doubts, failed.Target)
			}
			if failure == nil {
				failure = &PassError{FailedEffect: failed}
			} else {
				failure.Others++
			}
		case r.outcome == plan.Applied:
			if r.effect.Verb != plan.Confirm {
				// A task that gets something done has not earned a long wait.
				t.delay = 0
			}
		case known:
			// The effect is still wanted, and was not reached this time.
			t.failures = append(t.failures, failed)
		}
	}
	if failure == nil {
		return nil
	}
	return failure
}

// resolveDoubts reads live what the last pass left uncertain. Nothing is retried as
// such: the kind decides again on what is true now, and repeats a write if it still wants it.
func (e *Engine) resolveDoubts(ctx context.Context, t *trouble) error {
	errs := make([]error, len(t.doubts))
	rivals := make([]string, len(t.doubts))
	e.config.Spread(len(t.doubts), func(i int) {
		var live liveRead
		live, errs[i] = e.refresh(ctx, t.doubts[i])
		rivals[i] = live.rival
	})
	var unresolved []plan.Ref
	for i, ref := range t.doubts {
		if errs[i] != nil {
			unresolved = append(unresolved, ref)
		} else if n := slices.IndexFunc(t.failures, func(s plan.FailedEffect) bool { return s.Target == ref }); n >= 0 {
			t.failures[n].Rival = rivals[i]
		}
	}
	t.doubts = unresolved
	return errors.Join(errs...)
}

// lastRival names the other writer that touched an object most recently.
func lastRival(entries []metav1.ManagedFieldsEntry) string {
	var name string
	var latest time.Time
	for _, entry := range entries {
		if entry.Manager != FieldManager && entry.Time != nil && !entry.Time.Time.Before(latest) {
			name = entry.Manager
			latest = entry.Time.Time
		}
	}
	return name
}
