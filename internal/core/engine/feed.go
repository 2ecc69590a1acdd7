package engine

import (
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/internal/core/plan"
)

// Feed is where the list and watch of one resource go. It is a client-go ReflectorStore,
// and takes over the objects that it is given.
type Feed struct {
	engine   *Engine
	resource *plan.Resource
}

// Feed returns the feed of a resource.
func (e *Engine) Feed(resource *plan.Resource) Feed { return Feed{engine: e, resource: resource} }

// Add takes in a new object.
func (f Feed) Add(obj any) error { return f.Update(obj) }

// Update takes in a changed object.
func (f Feed) Update(obj any) error {
	slimmed := slim(f.resource, obj)
	f.engine.view.updateOne(f.resource, func(s *store) change { return s.watchedPut(slimmed) })
	return nil
}

// Delete takes in a deletion.
func (f Feed) Delete(obj any) error {
	f.engine.view.updateOne(f.resource, func(s *store) change { return s.watchedDelete(obj.(plan.Object)) })
	return nil
}

// Replace takes in a list, which must have been read with ConsistentRead.
func (f Feed) Replace(items []any, version string) error {
	list := make([]plan.Object, len(items))
	for i, item := range items {
		list[i] = slim(f.resource, item)
	}
	v := f.engine.view
	first := !f.engine.Listed(f.resource)
	v.update(f.resource, func(s *store) []change { return s.replace(list, version) })
	for _, w := range v.watchers[f.resource] {
		v.wakeAll(w.reconciler, w.Always)
	}
	if first && f.engine.started.Load() {
		// Some decisions have made do without this resource.
		f.engine.Resync()
	}
	return nil
}

// Transformer lets the reflector slim each object of a streaming list as it comes, and not hold them all whole.
func (f Feed) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) { return slim(f.resource, obj), nil }
}

// Resync completes the ReflectorStore interface. Engine.Resync covers all resources at once.
func (Feed) Resync() error { return nil }

// slim drops managed fields, which are often half of an object. An update without them leaves them as they are.
func slim(resource *plan.Resource, item any) plan.Object {
	obj := item.(plan.Object)
	obj.SetManagedFields(nil)
	if resource.Trim != nil {
		resource.Trim(obj)
	}
	return obj
}
