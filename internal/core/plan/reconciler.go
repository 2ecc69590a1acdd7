package plan

import "time"

// Reconciler decides what to do about one sort of object. It holds no state.
type Reconciler interface {
	// Name identifies the kind in logs and metrics.
	Name() string
	// Watches lists what the kind reads, and which of its keys each change concerns.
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
}

// View shows the API server's objects. The engine guarantees that it holds still
// during a decision, never moves backwards, and includes every write of ours whose
// effect is known. It can lag behind other writers, and by a different amount for
// each resource.
type View interface {
	// Get returns the object, or nil.
	Get(Ref) Object
	// Find returns the objects filed under a value, ordered by key.
	Find(index *Index, value string) []Object
	// Any reports whether Find would return anything, at no cost.
	Any(index *Index, value string) bool
	// All returns the objects of a resource, ordered by key.
	All(*Resource) []Object
}

// Watch subscribes a kind to a resource.
type Watch struct {
	Resource *Resource
	Indexes  []*Index
	// Concerns is called with both the old and the new state of a changed object. It may be nil.
	Concerns func(View, Object) []Key
	// Always are keys that every list concerns, even an empty one.
	Always []Key
}

// Index files the objects of a resource under any number of values.
type Index struct {
	Resource *Resource
	Values   func(Object) []string
}

// TypedIndex is an Index over objects of the Go type T.
type TypedIndex[T Object] struct{ *Index }

// IndexBy declares an index.
func (t Typed[T]) IndexBy(values func(T) []string) TypedIndex[T] {
	return TypedIndex[T]{
		Index: &Index{Resource: t.Resource, Values: func(obj Object) []string { return values(obj.(T)) }},
	}
}

// Find returns the objects filed under value, ordered by key.
func (i TypedIndex[T]) Find(view View, value string) []T {
	return typed[T](view.Find(i.Index, value))
}

// Keys returns the keys of the objects filed under value, in order.
func (i *Index) Keys(view View, value string) []Key {
	var keys []Key
	for _, obj := range view.Find(i, value) {
		keys = append(keys, KeyOf(obj))
	}
	return keys
}

// Watch subscribes to the resource.
func (t Typed[T]) Watch(concerns func(View, T) []Key, indexes ...TypedIndex[T]) Watch {
	watch := Watch{Resource: t.Resource}
	if concerns != nil {
		watch.Concerns = func(view View, obj Object) []Key { return concerns(view, obj.(T)) }
	}
	for _, index := range indexes {
		watch.Indexes = append(watch.Indexes, index.Index)
	}
	return watch
}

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
	Message string
	// Invalid is set if the server found fault with the object itself.
	Invalid bool
	// Rival is the field manager that last wrote the target of a conflict, if another did.
	Rival string
	// Since is the start of the unbroken run of failures that this process has seen.
	Since time.Time
}
