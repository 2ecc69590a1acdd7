// Package why says why a job waits or has failed, and what would help. Gather reads the facts, and Explain judges them.
package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/terminal"
)

// Answer is the explanation of a job.
type Answer struct {
	Namespace string            `json:"namespace"`
	Job       string            `json:"job"`
	State     workload.Category `json:"state"`
	Summary   string            `json:"summary"`
	Causes    []string          `json:"causes,omitempty"`
	// Log belongs to the last cause.
	Log    []string `json:"log,omitempty"`
	Advice []string `json:"advice,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

func (a Answer) String() string {
	text := a.Summary
	add := func(prefix string, lines []string) {
		for _, line := range lines {
			text += "\n" + prefix + terminal.Plain(line)
		}
	}
	add("  ", a.Causes)
	add("  | ", a.Log)
	add("Not known: ", a.Unread)
	add("What would help: ", a.Advice)
	return text
}

// explainer builds an answer from facts.
type explainer struct {
	Facts
	state  workload.State
	answer Answer
}

// Explain answers from the facts alone.
func Explain(facts Facts) Answer {
	e := &explainer{Facts: facts, state: facts.Job.State}
	e.answer = Answer{
		Namespace: facts.Job.GetNamespace(),
		Job:       facts.Job.Title(),
		State:     e.state.Category(),
		Summary:   e.summary(),
		Unread:    facts.Unread,
	}
	switch e.state.Outcome {
	case workload.Failed:
		e.explainOutcome()
	case workload.Unfinished:
		e.explainFailedWrites()
		e.explainBlocker()
		e.explainPods()
		e.explainBackOff()
		if len(e.answer.Causes) == 0 {
			e.because("nothing holds it up")
		}
	}
	return e.answer
}

func (e *explainer) because(format string, args ...any) {
	if cause := fmt.Sprintf(format, args...); cause != "" {
		e.answer.Causes = append(e.answer.Causes, cause)
	}
}

func (e *explainer) advise(advice string) {
	if advice != "" && !slices.Contains(e.answer.Advice, advice) {
		e.answer.Advice = append(e.answer.Advice, advice)
	}
}

func (e *explainer) age() time.Duration { return e.Now.Sub(e.Job.GetCreationTimestamp().Time) }

func (e *explainer) summary() string {
	state := e.state
	category := strings.ToLower(string(state.Category()))
	took := duration.HumanDuration(cmp.Or(state.Ended, e.Now).Sub(e.Job.GetCreationTimestamp().Time))
	text := fmt.Sprintf("%s is %s, %s after it was submitted", e.Job.Title(), category, took)
	if state.Finished() {
		text = fmt.Sprintf("%s %s after %s", e.Job.Title(), category, took)
	}
	if state.Outcome == workload.Failed && state.Reason != "" {
		text += " (" + terminal.Plain(state.Reason) + ")"
	}
	if state.Uncounted || state.Active+state.Succeeded+state.Failed == 0 {
		return text
	}
	return text + ": " + state.Counts()
}

func (e *explainer) explainOutcome() {
	e.because("%s", e.state.Message)
	e.advise(e.Job.Kind.Advice[e.state.Reason])
	e.answer.Causes = append(e.answer.Causes, e.state.Notes...)
	e.explainFailure()
}

// explainBackOff explains a failure that an unfinished job has not got over.
func (e *explainer) explainBackOff() {
	left := e.Job.Kind.RetryAt(e.Job.Typed, e.Now).Sub(e.Now)
	backsOff := left > 0 && !e.state.Suspended
	if backsOff {
		roundedUp := left + time.Second - 1
		e.because("it is backing off, and tries again in %s", duration.HumanDuration(roundedUp))
	}
	if e.Failure == nil || e.Failure.Stopped {
		return
	}
	pod := e.Failure.Pod
	if restarts := tracking.Restarts(pod); restarts > 0 {
		e.because("the containers of pod %s have restarted %d times", pod.Name, restarts)
	}
	staysFailed := tracking.Ended(pod) && e.Job.Kind.FailedPodAdvice != ""
	if staysFailed {
		e.because("a failed pod stays failed, also over a resume, unless a policy restarts it")
		e.advise(e.Job.Kind.FailedPodAdvice)
	}
	if staysFailed || backsOff || !tracking.Ended(pod) {
		e.explainFailure()
	}
}

func (e *explainer) explainFailure() {
	if e.Failure == nil {
		if e.state.Failed > 0 {
			e.because("its failed pods have been deleted, and their output with them")
		}
		return
	}
	e.because("%s", e.Failure)
	readLogs := "read all the output with 'muster logs " + e.Job.Reference() + "'"
	e.advise(cmp.Or(exitAdvice[e.Failure.Exit.Reason], readLogs))
	e.answer.Log = e.Log
}
