package tracking

import (
	"fmt"
	"strings"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// Patience is how long conflicts and server errors may last before a job reports them.
const Patience = 30 * time.Second

// LongestMessage keeps a wordy refusal from making a status or a ledger too large to store.
const LongestMessage = 2000

// Blocker is why a job cannot make progress. The zero value means that nothing blocks it.
type Blocker struct {
	Reason  Reason
	Message string
}

// BlockerOf returns the first failed effect that a job's status should show.
//
// Each status write brings on a retry, so an error whose text changed with every try would make the controller write
// and retry without a pause. The engine prevents that, by keeping a failure's wording for some time.
func BlockerOf(s plan.Snapshot) (blocker Blocker, blocked bool) {
	for _, failed := range s.FailedEffects {
		if WorthReporting(failed, s.Now) {
			return Describe(failed), true
		}
	}
	return Blocker{}, false
}

// WorthReporting is true of a refusal at once, and of any other failure when it has lasted for Patience.
func WorthReporting(failed plan.FailedEffect, now time.Time) bool {
	return failed.Outcome == plan.Refused || now.Sub(failed.Since) >= Patience
}

// Describe puts a failed effect into words.
func Describe(failed plan.FailedEffect) Blocker {
	message := Clip(heading(failed) + failed.Message)
	switch {
	case failed.Outcome == plan.Conflicted:
		return Blocker{Reason: Conflict, Message: message + rivalNote(failed)}
	case failed.Verb == plan.Create:
		return Blocker{Reason: FailedCreate, Message: message}
	default:
		return Blocker{Reason: FailedWrite, Message: message}
	}
}

// Describes reports whether the blocker is about this failure, although the server may now word it differently.
func (b Blocker) Describes(failed plan.FailedEffect) bool {
	current := Describe(failed)
	// A LoadTest under gRPC's own CRD stores the message alone.
	if b.Reason == "" {
		b.Reason = current.Reason
	}
	return b.Cause() == current.Cause() &&
		strings.HasPrefix(b.Message, heading(failed)) &&
		strings.Contains(b.Message, rivalNote(failed))
}

func heading(failed plan.FailedEffect) string {
	return fmt.Sprintf("Cannot %s %s: ", failed.Verb, failed.Target)
}

func rivalNote(failed plan.FailedEffect) string {
	if failed.Outcome != plan.Conflicted || failed.Rival == "" {
		return ""
	}
	return fmt.Sprintf(" (last written by %q)", failed.Rival)
}

// Clip cuts a message to a length that any status or ledger can hold.
func Clip(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), LongestMessage)], "")
}
