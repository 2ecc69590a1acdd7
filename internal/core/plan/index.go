package plan

// Index files the objects of a resource under any number of values. It exists only if some Watch names it.
type Index struct {
	Resource *Resource
	Values   func(Object) []string
	// Derive, if set, is a pure function whose result the view keeps for as long as the object is unchanged.
	Derive func(Object) any
}

// Keys returns the keys of the objects filed under value, in order.
func (i *Index) Keys(view View, value string) []Key {
	var keys []Key
	for _, obj := range view.Find(i, value) {
		keys = append(keys, KeyOf(obj))
	}
	return keys
}

// TypedIndex is an Index over objects of the Go type T.
type TypedIndex[T Object] struct{ *Index }

// IndexBy declares an index.
func (t Typed[T]) IndexBy(values func(T) []string) TypedIndex[T] {
	untyped := func(obj Object) []string { return values(obj.(T)) }
	return TypedIndex[T]{Index: &Index{Resource: t.Resource, Values: untyped}}
}

// Find returns the objects filed under value, ordered by key.
func (i TypedIndex[T]) Find(view View, value string) []T {
	return typed[T](view.Find(i.Index, value))
}

// DerivedIndex is an index that also keeps a D for each object. It spares a decision about the
// whole cluster from parsing again the many objects that have not changed.
type DerivedIndex[T Object, D any] struct{ TypedIndex[T] }

// Deriving makes an index keep the result of a pure function.
func Deriving[T Object, D any](index TypedIndex[T], derive func(T) D) DerivedIndex[T, D] {
	index.Derive = func(obj Object) any { return derive(obj.(T)) }
	return DerivedIndex[T, D]{TypedIndex: index}
}

// Derived returns the results for the objects filed under value, ordered by key.
// Decisions share them, so they must not be changed.
func (i DerivedIndex[T, D]) Derived(view View, value string) []D {
	found := view.Derived(i.Index, value)
	results := make([]D, len(found))
	for n, result := range found {
		results[n] = result.(D)
	}
	return results
}
