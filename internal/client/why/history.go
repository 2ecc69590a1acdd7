package why

import (
	"fmt"
	"slices"
	"strings"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

// shownSetbacks bounds the answer about a job that is evicted often.
const shownSetbacks = 3

// recall tells of something that is over.
func (e *explainer) recall(format string, args ...any) {
	e.answer.Earlier = append(e.answer.Earlier, fmt.Sprintf(format, args...))
}

// said reports whether a cause already quotes the text.
func (e *explainer) said(text string) bool {
	return slices.ContainsFunc(e.answer.Causes, func(cause string) bool { return strings.Contains(cause, text) })
}

// explainSetbacks adds what the ticket knows and a Gang does not, such as an eviction of an earlier Gang.
func (e *explainer) explainSetbacks() {
	for _, setback := range []gang.Setback{e.ticket.Eviction, e.ticket.Preemption} {
		if setback.Lasts() && !e.said(setback.Message) {
			e.because("%s", setback.Message)
		}
	}
	if !e.said(e.ticket.Rejection) {
		e.because("%s", e.ticket.Rejection)
	}
}

func (e *explainer) explainHistory() {
	if retries := e.state.Retries; retries > 0 && e.state.RetryCause == "" {
		e.recall("it was retried %s", times(retries))
	} else if retries > 1 || (retries == 1 && !e.said(e.state.RetryCause)) {
		e.recall("it was retried %s, last because %s", times(retries), e.state.RetryCause)
	}
	if e.ticket.TakeBacks > 1 || (e.ticket.TakeBacks == 1 && !e.said(e.ticket.Cause)) {
		e.recall("its gang was taken back %s since it last ran: %s", times(e.ticket.TakeBacks), e.ticket.Cause)
	}
	e.recallSetbacks(tracking.Evicted, e.ticket.Eviction)
	e.recallSetbacks(tracking.Preempted, e.ticket.Preemption)
	if e.state.Outcome == workload.Unfinished {
		e.recallFailure()
	}
}

// recallSetbacks prefers the events, which have times and go further back. The ticket outlasts them.
func (e *explainer) recallSetbacks(reason tracking.Reason, latest gang.Setback) {
	events := e.warningsFor(reason)
	if len(events) == 0 && latest.Message != "" && !e.said(latest.Message) {
		e.recall("%s", latest.Message)
	}
	for _, w := range events[:min(len(events), shownSetbacks)] {
		message := w.Message
		if strings.EqualFold(message, latest.Message) {
			message = latest.Message
		}
		if w.Count > 1 {
			e.recall("%s (%s, last %s ago)", message, times(int(w.Count)), e.since(w.LastSeen))
		} else if !e.said(message) {
			e.recall("%s (%s ago)", message, e.since(w.LastSeen))
		}
	}
}

// recallFailure tells of a pod that has been replaced. Those that Muster stopped are no news.
func (e *explainer) recallFailure() {
	f := e.Failure
	switch {
	case f == nil && e.state.Failed > 0 && !e.PodsUnread:
		e.recall("%d of its pods failed or were deleted, and they are gone", e.state.Failed)
	case f != nil && !e.said(f.String()) && (!f.Stopped || f.disruption() != ""):
		e.recall("%s", f)
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
