package plan

import "time"

// Reconciler decides what to do about one key at a time. It holds no state.
type Reconciler interface {
	// Name identifies the reconciler in logs and metrics.
	Name() string
	// Watches lists what the reconciler reads, and which of its keys each change concerns.
	Watches() []Watch
	// Decide is a pure function. It must not change the objects it reads.
	Decide(Snapshot) Plan
}

// Snapshot is all that a decision may depend on.
type Snapshot struct {
	View View
	Key  Key
	Now  time.Time
	// Leader is new with each start of the controller.
	Leader string
	// FailedEffects are the effects for this key that failed when last tried, in plan order.
	FailedEffects []FailedEffect
	// DryRuns has the answers to the dry runs for this key. They are kept until a decision finds nothing to do.
	DryRuns map[Ref]DryRunResult
}

// View shows the API server's objects. The engine guarantees that it holds still
// during a decision, never moves backwards, and includes every write of ours whose
// effect is known. It can lag behind other writers, and by a different amount for
// each resource.
//
// A resource that has not been listed would seem empty, so the engine discards a decision that reads one.
type View interface {
	// Get returns the object, or nil.
	Get(Ref) Object
	// Find returns the objects filed under a value, ordered by key.
	Find(index *Index, value string) []Object
	// Derived returns what the index derives from each object that Find would return.
	Derived(index *Index, value string) []any
	// Any reports whether Find would return anything, at no cost.
	Any(index *Index, value string) bool
	// All returns the objects of a resource, ordered by key.
	All(*Resource) []Object
	// Listed reports whether the resource may be read.
	Listed(*Resource) bool
}
