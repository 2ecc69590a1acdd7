package plan

// Watch subscribes a reconciler to a resource.
type Watch struct {
	Resource *Resource
	Indexes  []*Index
	// Concerns is called with both the old and the new state of a changed object. It may be nil.
	Concerns func(View, Object) []Key
	// Ignores, if set, tells the updates that concern no key.
	Ignores func(before, after Object) bool
	// Always are keys that every list concerns, even an empty one.
	Always []Key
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
