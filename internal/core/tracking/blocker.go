package tracking

import (
	"fmt"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// Patience is how long conflicts and server errors may last before a job reports them.
const Patience = 30 * time.Second

// Blocker is why a job is not getting on, in the terms of a status condition.
type Blocker struct {
	Reason  Reason
	Message string
}

// BlockerOf returns the first failed effect that is worth reporting: a refusal at once, and
// anything else when it has outlasted Patience.
func BlockerOf(s plan.Snapshot) (Blocker, bool) {
	for _, failed := range s.FailedEffects {
		if failed.Outcome == plan.Refused || s.Now.Sub(failed.Since) >= Patience {
			return Describe(failed), true
		}
	}
	return Blocker{}, false
}

// Describe puts a failed effect into words.
func Describe(failed plan.FailedEffect) Blocker {
	message := fmt.Sprintf("Cannot %s %s: %s", failed.Verb, failed.Target, failed.Message)
	switch {
	case failed.Outcome == plan.Conflicted && failed.Rival != "":
		return Blocker{Reason: Conflict, Message: fmt.Sprintf("%s (last written by %q)", message, failed.Rival)}
	case failed.Outcome == plan.Conflicted:
		return Blocker{Reason: Conflict, Message: message}
	case failed.Verb == plan.Create:
		return Blocker{Reason: FailedCreate, Message: message}
	default:
		return Blocker{Reason: FailedWrite, Message: message}
	}
}
