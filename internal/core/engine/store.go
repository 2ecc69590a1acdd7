package engine

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"muster.dev/muster/internal/core/plan"
)

// store holds the newest known state of one resource, from two sources: the watch,
// which is complete but late, and the server's replies, which are current but sparse.
//
// Invariants, kept by its methods:
//   - No object is replaced by an older version, and none returns once it is gone.
//   - Every grave belongs to an object whose deletion the watch has yet to report.
type store struct {
	resource *plan.Resource
	entries  map[plan.Key]entry
	graves   map[plan.Key]grave
	indexes  map[*plan.Index]map[string]map[plan.Key]plan.Object
	// reached is the resourceVersion up to which the watch has told everything.
	// It is empty until the first list.
	reached string
	echo    echo
}

// grave hides an object from the late watch. It goes by UID because the reply to the
// write that removes an object may carry that object's previous resourceVersion.
type grave struct {
	uid     types.UID
	version string
}

// change is a difference in the store. Either side may be nil.
type change struct{ old, new plan.Object }

func newStore(resource *plan.Resource) *store {
	return &store{
		resource: resource,
		entries:  map[plan.Key]entry{},
		graves:   map[plan.Key]grave{},
		indexes:  map[*plan.Index]map[string]map[plan.Key]plan.Object{},
	}
}

// get returns nil if there is no such object.
func (s *store) get(key plan.Key) plan.Object { return s.entries[key].object(s.resource) }

// all yields the objects in the order of their keys.
func (s *store) all(yield func(plan.Object) bool) {
	for _, key := range sortedKeys(s.entries) {
		if !yield(s.get(key)) {
			return
		}
	}
}

// newer reports whether resourceVersion a is after b. An absent b is before everything.
func newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err != nil || order > 0
}

// replied takes in an object that the server returned.
func (s *store) replied(obj plan.Object) change {
	// Once the watch has passed this version, it may also have reported the object's deletion.
	if !newer(obj.GetResourceVersion(), s.reached) {
		return change{}
	}
	return s.keepIfNewest(obj)
}

// vanished takes in the server's word that an object no longer exists.
func (s *store) vanished(key plan.Key, uid types.UID) change {
	known, ok := s.entries[key]
	if !ok || known.uid != uid {
		return change{}
	}
	s.graves[key] = grave{uid: uid, version: known.version}
	return s.set(key, nil)
}

// watchedPut takes in an added or modified object from the watch.
func (s *store) watchedPut(obj plan.Object) change {
	s.reached = obj.GetResourceVersion()
	return s.keepIfNewest(obj)
}

// watchedDelete takes in a deletion from the watch.
func (s *store) watchedDelete(obj plan.Object) change {
	s.reached = obj.GetResourceVersion()
	key := plan.KeyOf(obj)
	if s.graves[key].uid == obj.GetUID() {
		delete(s.graves, key)
	}
	if known, ok := s.entries[key]; ok && known.uid == obj.GetUID() {
		return s.set(key, nil)
	}
	return change{}
}

// listed takes in a complete list, keeping the replies that are newer than it.
func (s *store) listed(list []plan.Object, version string) []change {
	s.reached = version
	uids := make(map[types.UID]bool, len(list))
	var changes []change
	for _, obj := range list {
		uids[obj.GetUID()] = true
		changes = append(changes, s.keepIfNewest(obj))
	}
	maps.DeleteFunc(s.graves, func(_ plan.Key, g grave) bool { return !uids[g.uid] && !newer(g.version, version) })
	for _, key := range sortedKeys(s.entries) {
		if known := s.entries[key]; !uids[known.uid] && !newer(known.version, version) {
			changes = append(changes, s.set(key, nil))
		}
	}
	return changes
}

func (s *store) keepIfNewest(obj plan.Object) change {
	key := plan.KeyOf(obj)
	version := obj.GetResourceVersion()
	if g, buried := s.graves[key]; buried && (g.uid == obj.GetUID() || !newer(version, g.version)) {
		return change{}
	}
	if known, ok := s.entries[key]; ok && !newer(version, known.version) {
		return change{}
	}
	return s.set(key, obj)
}

func (s *store) set(key plan.Key, obj plan.Object) change {
	old := s.entries[key]
	indexed := false
	for index, filed := range s.indexes {
		// A packed object is in no index.
		if old.whole != nil {
			unfile(filed, index.Values(old.whole), key)
		}
		if obj != nil {
			values := index.Values(obj)
			file(filed, values, key, obj)
			indexed = indexed || len(values) > 0
		}
	}
	if obj == nil {
		delete(s.entries, key)
	} else {
		s.entries[key] = newEntry(obj, !indexed && s.resource.Dormant != nil && s.resource.Dormant(obj))
	}
	return change{old: old.object(s.resource), new: obj}
}

func file(filed map[string]map[plan.Key]plan.Object, values []string, key plan.Key, obj plan.Object) {
	for _, value := range values {
		if filed[value] == nil {
			filed[value] = map[plan.Key]plan.Object{}
		}
		filed[value][key] = obj
	}
}

func unfile(filed map[string]map[plan.Key]plan.Object, values []string, key plan.Key) {
	for _, value := range values {
		delete(filed[value], key)
		if len(filed[value]) == 0 {
			delete(filed, value)
		}
	}
}

// sortedKeys makes equal states give equal decisions.
func sortedKeys[V any](byKey map[plan.Key]V) []plan.Key {
	return slices.SortedFunc(maps.Keys(byKey), func(a, b plan.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

func sorted(objects map[plan.Key]plan.Object) []plan.Object {
	list := make([]plan.Object, len(objects))
	for i, key := range sortedKeys(objects) {
		list[i] = objects[key]
	}
	return list
}
