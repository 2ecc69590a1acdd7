package engine

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"muster.dev/muster/internal/core/plan"
)

// store holds the newest known state of one resource, from two sources: the watch,
// which is complete but late, and the server's replies, which are current but sparse.
//
// Invariants, kept by its methods:
//   - No object is replaced by an older version, and none returns once it is gone.
//   - Every tombstone belongs to an object whose deletion the watch has yet to report.
type store struct {
	*table
	// frozen is a clone of the table for decisions to share, or nil if the table has changed since.
	frozen     *table
	tombstones map[plan.Key]tombstone
	// reached is the resourceVersion up to which the watch has told everything.
	reached string
	echo    echo
	guard   guard
}

// tombstone hides an object from the late watch. It goes by UID because the reply to the
// write that removes an object may carry that object's previous resourceVersion.
type tombstone struct {
	uid     types.UID
	version string
}

// change is a difference in the store. Either side may be nil.
type change struct{ old, new plan.Object }

func newStore(resource *plan.Resource, g guard) *store {
	return &store{table: newTable(resource), tombstones: map[plan.Key]tombstone{}, guard: g}
}

func (s *store) freeze() *table {
	if s.frozen == nil {
		s.frozen = s.clone()
	}
	return s.frozen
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
	known := s.entry(key)
	if known == nil || known.uid != uid {
		return change{}
	}
	s.tombstones[key] = tombstone{uid: uid, version: known.version}
	return s.drop(known)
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
	if s.tombstones[key].uid == obj.GetUID() {
		delete(s.tombstones, key)
	}
	if known := s.entry(key); known != nil && known.uid == obj.GetUID() {
		return s.drop(known)
	}
	return change{}
}

// replace takes in a complete list, keeping the replies that are newer than it.
func (s *store) replace(list []plan.Object, version string) []change {
	s.reached = version
	s.listed = true
	s.frozen = nil
	uids := make(map[types.UID]bool, len(list))
	var changes []change
	for _, obj := range list {
		uids[obj.GetUID()] = true
		changes = append(changes, s.keepIfNewest(obj))
	}
	maps.DeleteFunc(s.tombstones, func(_ plan.Key, t tombstone) bool {
		return !uids[t.uid] && !newer(t.version, version)
	})
	s.entries.Clone().Ascend(func(known *entry) bool {
		if !uids[known.uid] && !newer(known.version, version) {
			changes = append(changes, s.drop(known))
		}
		return true
	})
	return changes
}

func (s *store) keepIfNewest(obj plan.Object) change {
	key := plan.KeyOf(obj)
	version := obj.GetResourceVersion()
	if t, gone := s.tombstones[key]; gone && (t.uid == obj.GetUID() || !newer(version, t.version)) {
		return change{}
	}
	if known := s.entry(key); known != nil && !newer(version, known.version) {
		return change{}
	}
	var filings []*filing
	for index := range s.indexes {
		s.guard.run(s.resource, obj, func() { filings = append(filings, filingsIn(index, obj)...) })
	}
	s.frozen = nil
	old := s.put(newEntry(s.resource, obj, filings))
	return change{old: old.object(s.resource), new: obj}
}

func (s *store) drop(known *entry) change {
	s.frozen = nil
	s.remove(known)
	return change{old: known.object(s.resource)}
}
