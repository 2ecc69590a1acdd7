// Package plan is the language between reconcilers and the engine: what a decision may
// read, and the effects it may ask for, as plain data.
package plan

import "time"

// Plan is the result of a decision.
type Plan struct {
	// Steps run in order, each only if all effects of the one before were applied.
	Steps []Step
	// Recheck is when to decide again although nothing changed. Zero means never.
	Recheck time.Time
	// Unhurried is set if the plan only reports on work that goes on without it.
	Unhurried bool
}

// Step is a set of effects that run in parallel.
type Step []Effect

// Then appends a step, unless it is empty.
func (p *Plan) Then(effects ...Effect) {
	if len(effects) > 0 {
		p.Steps = append(p.Steps, effects)
	}
}

// RecheckBy brings Recheck forward to t, unless t is zero.
func (p *Plan) RecheckBy(t time.Time) {
	if !t.IsZero() && (p.Recheck.IsZero() || t.Before(p.Recheck)) {
		p.Recheck = t
	}
}
