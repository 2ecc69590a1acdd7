package engine

import (
	"slices"
	"sync"

	"muster.dev/muster/internal/core/plan"
)

// view is the one picture of the cluster that all kinds decide on.
type view struct {
	mu        sync.RWMutex
	stores    stores
	resources []*plan.Resource
	watchers  map[*plan.Resource][]watcher
	always    map[*plan.Resource][]Task
	wake      func(Task)
}

type watcher struct {
	kind     plan.Reconciler
	concerns func(plan.View, plan.Object) []plan.Key
}

// stores implements plan.View for callers that hold the view's lock.
type stores map[*plan.Resource]*store

func (s stores) Get(ref plan.Ref) plan.Object { return s[ref.Resource].get(ref.Key) }

func (s stores) Find(index *plan.Index, value string) []plan.Object {
	return sorted(s[index.Resource].indexes[index][value])
}

func (s stores) Any(index *plan.Index, value string) bool {
	return len(s[index.Resource].indexes[index][value]) > 0
}

func (s stores) All(resource *plan.Resource) []plan.Object { return slices.Collect(s[resource].all) }

func newView(kinds []plan.Reconciler, wake func(Task)) *view {
	v := &view{
		stores:   stores{},
		watchers: map[*plan.Resource][]watcher{},
		always:   map[*plan.Resource][]Task{},
		wake:     wake,
	}
	for _, kind := range kinds {
		for _, watch := range kind.Watches() {
			v.subscribe(kind, watch)
		}
	}
	return v
}

func (v *view) subscribe(kind plan.Reconciler, watch plan.Watch) {
	if !slices.Contains(v.resources, watch.Resource) {
		v.resources = append(v.resources, watch.Resource)
		v.stores[watch.Resource] = newStore(watch.Resource)
	}
	for _, index := range watch.Indexes {
		v.stores[watch.Resource].indexes[index] = map[string]map[plan.Key]plan.Object{}
	}
	for _, key := range watch.Always {
		v.always[watch.Resource] = append(v.always[watch.Resource], Task{Reconciler: kind, Key: key})
	}
	if watch.Concerns != nil {
		v.watchers[watch.Resource] = append(v.watchers[watch.Resource], watcher{kind: kind, concerns: watch.Concerns})
	}
}

// update changes one store and wakes the tasks concerned. Resources that no kind watches have no store.
func (v *view) update(resource *plan.Resource, edit func(*store) []change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s, watched := v.stores[resource]
	if !watched {
		return
	}
	for _, c := range edit(s) {
		v.announce(resource, c.old)
		v.announce(resource, c.new)
	}
}

func (v *view) updateOne(resource *plan.Resource, edit func(*store) change) {
	v.update(resource, func(s *store) []change { return []change{edit(s)} })
}

func (v *view) announce(resource *plan.Resource, obj plan.Object) {
	if obj == nil {
		return
	}
	for _, w := range v.watchers[resource] {
		for _, key := range w.concerns(v.stores, obj) {
			v.wake(Task{Reconciler: w.kind, Key: key})
		}
	}
}

func (v *view) get(ref plan.Ref) plan.Object {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.stores[ref.Resource] == nil {
		return nil
	}
	return v.stores.Get(ref)
}

// Resources returns what the kinds watch. Each needs its Feed filled before a pass can run.
func (e *Engine) Resources() []*plan.Resource { return e.view.resources }

// All returns the objects of a watched resource, which must not be changed.
func (e *Engine) All(resource *plan.Resource) []plan.Object {
	e.view.mu.RLock()
	defer e.view.mu.RUnlock()
	return e.view.stores.All(resource)
}

// Synced reports whether every resource has been listed.
func (e *Engine) Synced() bool {
	e.view.mu.RLock()
	defer e.view.mu.RUnlock()
	return !slices.ContainsFunc(e.view.resources, func(r *plan.Resource) bool { return e.view.stores[r].reached == "" })
}

// Resync wakes every task that the view knows of.
func (e *Engine) Resync() {
	e.view.mu.RLock()
	defer e.view.mu.RUnlock()
	for _, resource := range e.view.resources {
		for obj := range e.view.stores[resource].all {
			e.view.announce(resource, obj)
		}
	}
}
