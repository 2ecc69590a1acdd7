package engine

import (
	"slices"
	"sync"

	"muster.dev/muster/internal/core/plan"
)

// view is the one picture of the cluster that all reconcilers decide on. Its lock is held
// only to change a store or to take a snapshot, and never during a decision.
type view struct {
	resources []*plan.Resource
	watchers  map[*plan.Resource][]watcher
	wake      func(Task)
	guard     guard

	mu     sync.Mutex
	stores map[*plan.Resource]*store
	// live reads the stores as they change, for the callbacks that run under the lock.
	live *reader
}

type watcher struct {
	plan.Watch
	reconciler plan.Reconciler
}

func newView(config Config) *view {
	v := &view{
		watchers: map[*plan.Resource][]watcher{},
		wake:     config.Wake,
		guard:    config.Panicked,
		stores:   map[*plan.Resource]*store{},
		live:     &reader{tables: map[*plan.Resource]*table{}},
	}
	for _, reconciler := range config.Reconcilers {
		for _, watch := range reconciler.Watches() {
			v.subscribe(watcher{Watch: watch, reconciler: reconciler})
		}
	}
	return v
}

func (v *view) subscribe(w watcher) {
	s, exists := v.stores[w.Resource]
	if !exists {
		s = newStore(w.Resource, v.guard)
		v.resources = append(v.resources, w.Resource)
		v.stores[w.Resource] = s
		v.live.tables[w.Resource] = s.table
	}
	for _, index := range w.Indexes {
		s.addIndex(index)
	}
	v.watchers[w.Resource] = append(v.watchers[w.Resource], w)
}

// snapshot freezes all resources at one moment. A decision that saw a Gang without its seat, and the
// seat's pod from before it was pinned, would give that room away.
func (v *view) snapshot() *reader {
	tables := make(map[*plan.Resource]*table, len(v.resources))
	v.mu.Lock()
	defer v.mu.Unlock()
	for resource, s := range v.stores {
		tables[resource] = s.freeze()
	}
	return &reader{tables: tables}
}

// update changes one store and wakes the tasks concerned. Resources that nothing watches have no store.
func (v *view) update(resource *plan.Resource, edit func(*store) []change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s, watched := v.stores[resource]
	if !watched {
		return
	}
	for _, c := range edit(s) {
		v.announce(v.live, resource, c)
	}
}

func (v *view) updateOne(resource *plan.Resource, edit func(*store) change) {
	v.update(resource, func(s *store) []change { return []change{edit(s)} })
}

func (v *view) announce(r *reader, resource *plan.Resource, c change) {
	for _, obj := range []plan.Object{c.old, c.new} {
		if obj == nil {
			continue
		}
		for _, w := range v.watchers[resource] {
			v.guard.run(resource, obj, func() {
				if w.heeds(c) {
					v.wakeAll(w.reconciler, w.Concerns(r, obj))
				}
			})
		}
	}
}

func (w watcher) heeds(c change) bool {
	updated := c.old != nil && c.new != nil
	return w.Concerns != nil && (!updated || w.Ignores == nil || !w.Ignores(c.old, c.new))
}

func (v *view) wakeAll(reconciler plan.Reconciler, keys []plan.Key) {
	for _, key := range keys {
		v.wake(Task{Reconciler: reconciler, Key: key})
	}
}

// get returns nil for an object that is unknown, or of a resource that nothing watches.
func (v *view) get(ref plan.Ref) plan.Object {
	v.mu.Lock()
	defer v.mu.Unlock()
	if s, watched := v.stores[ref.Resource]; watched {
		return s.get(ref.Key)
	}
	return nil
}

// Resources returns what the reconcilers watch. A decision can read one only once its Feed has been filled.
func (e *Engine) Resources() []*plan.Resource { return e.view.resources }

// All returns the objects of a watched resource, which must not be changed.
func (e *Engine) All(resource *plan.Resource) []plan.Object { return e.view.snapshot().All(resource) }

// Listed reports whether a watched resource has been listed.
func (e *Engine) Listed(resource *plan.Resource) bool {
	e.view.mu.Lock()
	defer e.view.mu.Unlock()
	return e.view.live.Listed(resource)
}

// Synced reports whether every resource has been listed.
func (e *Engine) Synced() bool {
	return !slices.ContainsFunc(e.view.resources, func(r *plan.Resource) bool { return !e.Listed(r) })
}

// Resync wakes every task that the view knows of.
func (e *Engine) Resync() {
	snapshot := e.view.snapshot()
	for _, resource := range e.view.resources {
		for obj := range snapshot.tables[resource].all {
			e.view.announce(snapshot, resource, change{new: obj})
		}
	}
}
