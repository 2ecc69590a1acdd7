package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

const (
	firstRetryDelay = 5 * time.Millisecond
	maxRetryDelay   = 15 * time.Second
	// steadyWording keeps a refusal that quotes a counter or a request's ID from rewriting a status at every try.
	steadyWording = 30 * time.Second
)

// retryState is what the engine remembers of a task from one pass to the next.
type retryState struct {
	delay    time.Duration
	failures []*failure
	dryRuns  map[plan.Ref]plan.DryRunResult
	// warnedAt is when an event last said that no decision could be made.
	warnedAt time.Time
}

// failure is an effect that failed when it was last tried. Its target is Unread until a live read succeeds.
// Even a refusal calls for that read: quota runs before the name check, so it may refuse the repeat of a
// create that has landed.
type failure struct {
	plan.FailedEffect
	effect   *plan.Effect
	err      error
	wordedAt time.Time
	warnedAt time.Time
	// delay is the back-off of an isolated effect.
	delay time.Duration
}

// expiry is when the record of an isolated effect is dropped, if no plan has its target.
func (f *failure) expiry() time.Time { return f.RetryAt.Add(maxRetryDelay) }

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

func (s *retryState) empty() bool { return s.delay == 0 && len(s.failures) == 0 && len(s.dryRuns) == 0 }

func doubled(delay time.Duration) time.Duration {
	return min(max(2*delay, firstRetryDelay), maxRetryDelay)
}

// backOff lengthens the task's delay, and returns its end.
func (s *retryState) backOff(now time.Time) time.Time {
	s.delay = doubled(s.delay)
	return now.Add(s.delay)
}

func (s *retryState) failedEffects() (failed []plan.FailedEffect) {
	for _, f := range s.failures {
		failed = append(failed, f.FailedEffect)
	}
	return failed
}

// rest names isolated effects that are not to be tried again yet. A fence need not wait for the write that it follows.
type rest struct {
	target  plan.Ref
	isFence bool
}

func (s *retryState) resting(now time.Time) map[rest]bool {
	resting := map[rest]bool{}
	for _, f := range s.failures {
		resting[rest{target: f.Target, isFence: f.IsFence}] = f.RetryAt.After(now)
	}
	return resting
}

func (s *retryState) nextIsolatedRetry(decidedAt time.Time) time.Time {
	var next plan.Plan
	for _, f := range s.failures {
		if f.RetryAt.After(decidedAt) {
			next.RecheckBy(f.RetryAt)
		} else if f.expiry().After(decidedAt) {
			// A decision may spare the target for as long as it has a record, and only a pass drops that.
			next.RecheckBy(f.expiry())
		}
	}
	return next.Recheck
}

// learn records the results of a plan, and returns an error if any effect failed.
func (s *retryState) learn(results []result, now time.Time) error {
	s.keepDryRuns(results)
	earlier := make(map[plan.Ref]*failure, len(s.failures))
	for _, f := range s.failures {
		earlier[f.Target] = f
	}
	previous := s.failures
	s.failures = nil
	planned := map[plan.Ref]bool{}
	var failed []*failure
	recorded := map[plan.Ref]bool{}
	for _, r := range results {
		f := earlier[r.effect.Target]
		planned[r.effect.Target] = true
		switch {
		case r.failed():
			f = renewed(f, r, now)
			failed = append(failed, f)
			s.failures = append(s.failures, f)
			recorded[f.Target] = true
		case r.outcome == "" && f != nil && !recorded[f.Target]:
			// The effect is still wanted, and was not tried this time.
			s.failures = append(s.failures, f)
			recorded[f.Target] = true
		case f != nil && r.fences(f):
			// The record stays, so that a write which keeps failing backs off although its fences succeed.
			f.Fenced = true
			f.Unread = false
			s.failures = append(s.failures, f)
		case r.wrote():
			// A task that gets something done has not earned a long wait.
			s.delay = 0
		}
	}
	for _, f := range previous {
		// Without its record, a target that is left alone while it rests would start its back-off anew.
		if !planned[f.Target] && now.Before(f.expiry()) {
			s.failures = append(s.failures, f)
		}
	}
	if len(failed) == 0 {
		s.delay = 0
		return nil
	}
	return &PassError{FailedEffect: failed[0].FailedEffect, Others: len(failed) - 1}
}

// renewed returns the record of a failure, given that of the target's previous one, which may be nil.
func renewed(previous *failure, r result, now time.Time) *failure {
	f := failure{FailedEffect: plan.FailedEffect{Target: r.effect.Target, Since: now}}
	if previous != nil {
		f = *previous
	}
	if f.Verb != r.effect.Verb || f.Outcome != r.outcome || now.Sub(f.wordedAt) >= steadyWording {
		f.Message = r.err.Error()
		f.wordedAt = now
	}
	f.effect = r.effect
	f.err = r.err
	f.Verb = r.effect.Verb
	f.IsFence = r.effect.IsFence
	f.Fenced = false
	f.Outcome = r.outcome
	f.Invalid = r.outcome == plan.Refused && apierrors.IsInvalid(r.err)
	f.Unread = f.Verb != plan.Deposit && f.Verb != plan.DryRun
	if r.effect.Isolated {
		f.delay = doubled(f.delay)
		f.RetryAt = now.Add(f.delay)
	}
	return &f
}

func (s *retryState) keepDryRuns(results []result) {
	if len(results) == 0 {
		s.dryRuns = nil
	}
	for _, r := range results {
		if !r.answersDryRun() {
			continue
		}
		answer := plan.DryRunResult{Object: r.reply}
		if r.err != nil {
			answer = plan.DryRunResult{Refusal: r.err.Error()}
		}
		if s.dryRuns == nil {
			s.dryRuns = map[plan.Ref]plan.DryRunResult{}
		}
		s.dryRuns[r.effect.Target] = answer
	}
}

// readFailedTargets reads live what the last pass left uncertain. Nothing is retried as such:
// the reconciler decides again on what is true now, and repeats a write if it still wants it.
func (e *Engine) readFailedTargets(ctx context.Context, s *retryState) error {
	var unread []*failure
	for _, f := range s.failures {
		if f.Unread {
			unread = append(unread, f)
		}
	}
	errs := make([]error, len(unread))
	e.config.Spread(len(unread), func(i int) {
		f := unread[i]
		live, err := e.refresh(ctx, f.Target)
		f.Unread = err != nil
		f.Rival = live.rival
		if !f.effect.Isolated {
			errs[i] = err
		}
	})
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
