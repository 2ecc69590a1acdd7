package tracking

import (
	"fmt"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// Patience is how long conflicts and server errors may last before a job reports them.
const Patience = 30 * time.Second

// Blocker is why a job is not getting on, in the terms of a status condition.
type Blocker struct{ Reason, Message string }

// BlockerOf returns the first setback that is worth reporting: a refusal at once, and
// anything else when it has outlasted Patience.
func BlockerOf(s plan.Snapshot) (Blocker, bool) {
	for _, setback := range s.Setbacks {
		if setback.Outcome == plan.Refused || s.Now.Sub(setback.Since) >= Patience {
			return Describe(setback), true
		}
	}
	return Blocker{}, false
}

// Describe puts a setback into words.
func Describe(setback plan.Setback) Blocker {
	message := fmt.Sprintf("Cannot %s %s: %s", setback.Verb, setback.Target, setback.Message)
	switch {
	case setback.Outcome == plan.Conflicted && setback.Rival != "":
		return Blocker{Reason: "Conflict", Message: fmt.Sprintf("%s (last written by %q)", message, setback.Rival)}
	case setback.Outcome == plan.Conflicted:
		return Blocker{Reason: "Conflict", Message: message}
	case setback.Verb == plan.Create:
		return Blocker{Reason: "FailedCreate", Message: message}
	default:
		return Blocker{Reason: "FailedWrite", Message: message}
	}
}
