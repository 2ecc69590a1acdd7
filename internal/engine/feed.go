package engine

import "muster.dev/muster/internal/plan"

// Feed is where the list and watch of one resource go. It is a client-go ReflectorStore,
// and takes over the objects that it is given.
type Feed struct {
	view     *view
	resource *plan.Resource
}

// Feed returns the feed of a resource.
func (e *Engine) Feed(resource *plan.Resource) Feed { return Feed{e.view, resource} }

// Add takes in a new object.
func (f Feed) Add(obj any) error { return f.Update(obj) }

// Update takes in a changed object.
func (f Feed) Update(obj any) error {
	f.view.updateOne(f.resource, func(s *store) change { return s.watchedPut(slim(obj)) })
	return nil
}

// Delete takes in a deletion.
func (f Feed) Delete(obj any) error {
	f.view.updateOne(f.resource, func(s *store) change { return s.watchedDelete(obj.(plan.Object)) })
	return nil
}

// Replace takes in a list, which must have been read with ConsistentRead.
func (f Feed) Replace(items []any, version string) error {
	list := make([]plan.Object, len(items))
	for i, item := range items {
		list[i] = slim(item)
	}
	f.view.update(f.resource, func(s *store) []change { return s.listed(list, version) })
	for _, task := range f.view.always[f.resource] {
		f.view.wake(task)
	}
	return nil
}

// Resync completes the ReflectorStore interface. Engine.Resync covers all resources at once.
func (Feed) Resync() error { return nil }

// slim drops managed fields, which are often half of an object. An update without them leaves them as they are.
func slim(item any) plan.Object {
	obj := item.(plan.Object)
	if obj.GetManagedFields() != nil {
		obj.SetManagedFields(nil)
	}
	return obj
}
