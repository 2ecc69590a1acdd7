package plan

import "time"

// Outcome is what became of an effect.
type Outcome string

// The outcomes of an effect.
const (
	Applied Outcome = "applied"
	// Conflicted means that the object was not as the decision saw it.
	Conflicted Outcome = "conflict"
	// Refused means that the server turned this request down. An earlier one may still have landed.
	Refused Outcome = "refused"
	// Unknown means that the write may have landed, or may land yet.
	Unknown Outcome = "unknown"
)

// FailedEffect is an effect that keeps failing.
type FailedEffect struct {
	Verb    Verb
	Target  Ref
	Outcome Outcome
	// Message changes at most every 30 seconds while Verb and Outcome do not, so that a status can quote it.
	Message string
	// Invalid is set if the server found fault with the object itself.
	Invalid bool
	// Rival is the field manager that last wrote the target of a conflict, if another did.
	Rival string
	// Since is the start of the unbroken run of failures that this process has seen.
	Since time.Time
	// RetryAt is the end of the back-off of an isolated effect. Its record outlasts plans that leave the target alone.
	RetryAt time.Time
	// Unread is set if the target could not be read after the failure, so the view may lack a write of ours.
	// A decision meets this only for an isolated effect.
	Unread bool
	// IsFence is that of the effect. Fenced is set once a fence has made sure that an isolated effect cannot land.
	IsFence, Fenced bool
}

// DryRunResult is the server's answer to a dry run. It has either an object or a refusal.
type DryRunResult struct {
	// Object is what the server would have stored. It must not be changed.
	Object  Object
	Refusal string
}
