package engine

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"muster.dev/muster/internal/plan"
)

// store holds the newest known state of one resource, from two sources: the watch,
// which is complete but late, and the server's replies, which are current but sparse.
//
// Invariants, kept by its methods:
//   - No object is replaced by an older version, and none returns once it is gone.
//   - Every grave belongs to an object whose deletion the watch has yet to report.
type store struct {
	objects map[plan.Key]plan.Object
	graves  map[plan.Key]grave
	indexes map[*plan.Index]map[string]map[plan.Key]plan.Object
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

func newStore() *store {
	return &store{
		objects: map[plan.Key]plan.Object{},
		graves:  map[plan.Key]grave{},
		indexes: map[*plan.Index]map[string]map[plan.Key]plan.Object{},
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
	known := s.objects[key]
	if known == nil || known.GetUID() != uid {
		return change{}
	}
	s.graves[key] = grave{uid: uid, version: known.GetResourceVersion()}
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
	if known := s.objects[key]; known != nil && known.GetUID() == obj.GetUID() {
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
	for _, obj := range sorted(s.objects) {
		if !uids[obj.GetUID()] && !newer(obj.GetResourceVersion(), version) {
			changes = append(changes, s.set(plan.KeyOf(obj), nil))
		}
	}
	return changes
}

func (s *store) keepIfNewest(obj plan.Object) change {
	key, version := plan.KeyOf(obj), obj.GetResourceVersion()
	if g, buried := s.graves[key]; buried && (g.uid == obj.GetUID() || !newer(version, g.version)) {
		return change{}
	}
	if known := s.objects[key]; known != nil && !newer(version, known.GetResourceVersion()) {
		return change{}
	}
	return s.set(key, obj)
}

func (s *store) set(key plan.Key, obj plan.Object) change {
	old := s.objects[key]
	if obj == nil {
		delete(s.objects, key)
	} else {
		s.objects[key] = obj
	}
	for index, filed := range s.indexes {
		if old != nil {
			unfile(filed, index.Values(old), key)
		}
		if obj != nil {
			file(filed, index.Values(obj), key, obj)
		}
	}
	return change{old: old, new: obj}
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

// sorted orders objects by key, so that equal states give equal decisions.
func sorted(objects map[plan.Key]plan.Object) []plan.Object {
	keys := slices.SortedFunc(maps.Keys(objects), func(a, b plan.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	list := make([]plan.Object, len(keys))
	for i, key := range keys {
		list[i] = objects[key]
	}
	return list
}
