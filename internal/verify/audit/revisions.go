package audit

import (
	"slices"
	"time"
)

// revisions are the values that something has had. A write may follow from an outdated
// value, but only until the controller has provably seen a later one.
type revisions[T any] struct {
	values []T
	// retired has, for the oldest values, when the controller could no longer act on them.
	retired []time.Time
}

func startingAt[T any](value T) revisions[T] { return revisions[T]{values: []T{value}} }

func (r *revisions[T]) current() T { return r.values[len(r.values)-1] }

// replace is for a value that the controller learns of only by its watch.
func (r *revisions[T]) replace(value T, at time.Time, equal func(a, b T) bool) {
	r.add(value, equal)
	r.retire(at)
}

// add appends a value unless it equals the current one.
func (r *revisions[T]) add(value T, equal func(a, b T) bool) {
	if len(r.values) == 0 || !equal(r.values[len(r.values)-1], value) {
		r.values = append(r.values, value)
	}
}

// outdated reports whether a value has been replaced and is not retired yet.
func (r *revisions[T]) outdated() bool { return len(r.retired) < len(r.values)-1 }

// retire ends all values but the current one.
func (r *revisions[T]) retire(at time.Time) {
	for r.outdated() {
		r.retired = append(r.retired, at)
	}
}

// since returns the values that were not yet retired at a time, oldest first.
func (r *revisions[T]) since(t time.Time) []T {
	if first := slices.IndexFunc(r.retired, t.Before); first >= 0 {
		return r.values[first:]
	}
	return r.values[len(r.retired):]
}

func same[T comparable](a, b T) bool { return a == b }

func never[T any](_, _ T) bool { return false }
