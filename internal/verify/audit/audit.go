// Package audit checks Muster's promises against a history of writes. It shares no
// decision code with the controller, and judges the built-in controller by the same rules.
package audit

import (
	"fmt"
	"slices"
	"time"
)

// Rule is what a finding is about: a promise, or one of the two inherent limits.
type Rule string

// The promises.
const (
	NoSurplusPod          Rule = "promise 1, no surplus pod"
	ExactCounts           Rule = "promise 2, exact counts"
	VerdictsStand         Rule = "promise 3, verdicts stand"
	FinishedMeansFinished Rule = "promise 4, finished means finished"
	WholeGangs            Rule = "promise 5, whole gangs"
	GuardsHold            Rule = "promise 6, guards hold"
	ItSettles             Rule = "promise 7, it settles"
	ItSaysWhy             Rule = "promise 8, it says why"
	EvictionsPayOff       Rule = "promise 9, evictions pay off"
	NearStaysNear         Rule = "promise 10, near stays near"
)

// The inherent limits.
const (
	LateCreate Rule = "late create"
	RoomTaken  Rule = "room taken before the bind"
)

// Finding is a broken promise, or an inherent limit that was met.
type Finding struct {
	Rule    Rule
	Message string
	// Evidence is the few writes that show it.
	Evidence []*Write
	// Check is the format of the message, which tells one check from all others.
	Check string
}

// Broken reports whether the finding is a broken promise.
func (f Finding) Broken() bool { return f.Rule != LateCreate && f.Rule != RoomTaken }

// OfLiveness reports whether the finding is about a promise that holds only once faults have stopped.
func (f Finding) OfLiveness() bool { return f.Rule == ItSettles || f.Rule == ItSaysWhy }

// findings collects what the checks find.
type findings struct {
	list []Finding
	// lag is how far behind the sender of a write may have been, where the write does not say.
	lag time.Duration
}

// reporter adds a finding. The format must be a literal that no other check uses.
type reporter func(rule Rule, format string, args ...any)

// about returns a function that adds a finding with this evidence, in which nil is skipped.
func (f *findings) about(evidence ...*Write) reporter {
	return func(rule Rule, format string, args ...any) {
		shown := slices.Compact(slices.DeleteFunc(slices.Clone(evidence), func(w *Write) bool { return w == nil }))
		finding := Finding{Rule: rule, Message: fmt.Sprintf(format, args...), Evidence: shown, Check: format}
		f.list = append(f.list, finding)
	}
}

func (f *findings) take() []Finding {
	list := f.list
	f.list = nil
	return list
}

// checker holds the invariants of one kind.
type checker interface {
	// observe checks safety. It sees every write, of any resource.
	observe(w *Write)
	// settled checks liveness, and must change nothing but the findings.
	settled(now time.Time)
}

// Auditor checks a history as it unfolds.
type Auditor struct {
	findings *findings
	checkers []checker
}

// New returns an auditor that has seen nothing. The lag applies to the writes that do not have Informed.
func New(lag time.Duration) *Auditor {
	f := &findings{lag: lag}
	g := newGangs(f)
	groups := newPodGroups(g)
	sets := newJobSets(g)
	return &Auditor{
		findings: f,
		checkers: []checker{
			newBatchJobs(f, g, sets),
			newVolcanoJobs(f, g),
			newLoadTests(f),
			g,
			groups,
			newEvictions(g, groups),
			newCloseness(g, sets),
			newAutoscaling(g),
			newGuards(f),
			newOrphans(f),
			newParents(f),
			sets,
		},
	}
}

// Observe returns what the next write shows.
func (a *Auditor) Observe(w *Write) []Finding {
	for _, c := range a.checkers {
		c.observe(w)
	}
	return a.findings.take()
}

// Settled returns what is wrong if the controller has nothing more to do.
func (a *Auditor) Settled(now time.Time) []Finding {
	for _, c := range a.checkers {
		c.settled(now)
	}
	return a.findings.take()
}

// Judge checks a whole history.
func Judge(h *History) []Finding {
	auditor := New(h.lag())
	var all []Finding
	for _, w := range h.Writes {
		all = append(all, auditor.Observe(w)...)
	}
	if h.End.Settled {
		all = append(all, auditor.Settled(h.End.At)...)
	}
	return all
}
