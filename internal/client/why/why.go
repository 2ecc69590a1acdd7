// Package why says why a job waits or has failed, and what would help. Gather reads the facts, and Explain judges them.
package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
	"muster.dev/muster/internal/terminal"
)

// Progressing is the only cause of a job whose pods all run and are ready.
const Progressing = "nothing holds it up"

// Answer is the explanation of a job.
type Answer struct {
	Namespace string            `json:"namespace"`
	Job       string            `json:"job"`
	State     workload.Category `json:"state"`
	Summary   string            `json:"summary"`
	Causes    []string          `json:"causes,omitempty"`
	// ExpectedStart is that of a gang that waits, if the estimates tell. InTheWay has up to 10 jobs that it waits for.
	ExpectedStart time.Time  `json:"expectedStart,omitzero"`
	InTheWay      []Obstacle `json:"inTheWay,omitempty"`
	// Domains are those in which a gang with a topology has its room.
	Domains []v1alpha1.Domain `json:"domains,omitempty"`
	// Log belongs to the last cause.
	Log []string `json:"log,omitempty"`
	// Earlier has the restarts, evictions and failures that are over.
	Earlier []string `json:"earlier,omitempty"`
	Advice  []string `json:"advice,omitempty"`
	Unread  []string `json:"unread,omitempty"`
	// Unexplained is set if the job makes no progress, and no cause was found.
	Unexplained bool `json:"unexplained,omitempty"`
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
	if len(a.Domains) > 0 {
		add("Placed in: ", []string{topology.Describe(a.Domains)})
	}
	add("Earlier: ", a.Earlier)
	add("Not known: ", a.Unread)
	add("What would help: ", a.Advice)
	return text
}

// explainer builds an answer from facts.
type explainer struct {
	Facts
	state  workload.State
	ticket gang.Ticket
	answer Answer
}

// Explain answers from the facts alone.
func Explain(facts Facts) Answer {
	e := &explainer{Facts: facts, state: facts.Job.State, ticket: facts.Job.Kind.Ticket(facts.Job.Typed)}
	e.answer = Answer{
		Namespace: facts.Job.GetNamespace(),
		Job:       facts.Job.Title(),
		State:     e.state.Category(),
		Summary:   e.summary() + e.overrun(),
		Unread:    facts.Unread,
	}
	switch e.state.Outcome {
	case workload.Failed:
		e.explainOutcome()
	case workload.Unfinished:
		e.explainDeletion()
		e.explainTransition()
		e.explainFailedWrites()
		e.explainBlocker()
		e.explainMembership()
		e.explainStranded()
		e.explainPods()
		e.explainBackOff()
		e.explainChild()
		e.explainSchedule()
		if len(e.answer.Causes) == 0 {
			e.explainLackOfCause()
		}
	}
	if e.Gang != nil {
		e.answer.Domains = e.Gang.Status.Domains
	}
	e.explainHistory()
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

// since allows for a clock that is ahead of the user's.
func (e *explainer) since(t time.Time) string { return duration.HumanDuration(max(e.Now.Sub(t), 0)) }

func (e *explainer) summary() string {
	state := e.state
	category := strings.ToLower(string(state.Category()))
	took := duration.HumanDuration(cmp.Or(state.Ended, e.Now).Sub(e.Job.GetCreationTimestamp().Time))
	text := fmt.Sprintf("%s is %s, %s after it was submitted", e.Job.Title(), category, took)
	if state.Rest == workload.Ended {
		text = fmt.Sprintf("%s has no pod left at work, %s after it was submitted", e.Job.Title(), took)
	}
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

func (e *explainer) explainFailure() {
	if e.Failure == nil {
		if e.state.Failed > 0 && !e.PodsUnread {
			e.because("its failed pods have been deleted, and their output with them")
		}
		return
	}
	e.because("%s", e.Failure)
	if w := e.lastWarning(e.Failure.Pod); e.Failure.Unstarted && w.Message != "" {
		e.quoteWarning(w)
	}
	e.offer(e.remedyForFailure())
	e.answer.Log = e.Log
}
