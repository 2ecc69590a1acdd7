package sim

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

// watch is a reflector: a list, and then the resource's writes from there on.
type watch struct {
	resource *plan.Resource
	feed     engine.Feed
	// delivered is how many of the resource's writes the controller has taken in.
	delivered int
	// onTheWire is a list that the server has sent and the controller has yet to take in.
	onTheWire func()
	mustList  bool
	staleBy   int
}

// nameOf is how lines name a resource.
func nameOf(resource *plan.Resource) string {
	if resource == plan.VolcanoJobs.Resource {
		return "vcjobs"
	}
	return resource.Plural
}

func (w *World) undelivered(s *watch) []*audit.Write { return w.logOf[s.resource][s.delivered:] }

func (w *World) pending(s *watch) bool { return s.mustList || len(w.undelivered(s)) > 0 }

// informed is the time up to which the leader's watches have delivered every write.
func (w *World) informed() time.Time {
	until := w.instant()
	for _, s := range w.leader.watches {
		if writes := w.undelivered(s); len(writes) > 0 && !writes[0].At.After(until) {
			until = writes[0].At.Add(-time.Nanosecond)
		}
	}
	return until
}

func (w *World) watchOf(plural string) *watch {
	if w.leader == nil {
		return nil
	}
	i := slices.IndexFunc(w.leader.watches, func(s *watch) bool { return nameOf(s.resource) == plural })
	if i < 0 {
		return nil
	}
	return w.leader.watches[i]
}

// advance moves a pending watch on by one event, or by half a list: a list takes time to arrive.
func (w *World) advance(s *watch) {
	switch {
	case s.onTheWire != nil:
		s.onTheWire()
		s.onTheWire = nil
		s.mustList = false
	case s.mustList:
		w.list(s)
	default:
		change := w.undelivered(s)[0]
		s.delivered++
		if obj := change.Object.DeepCopyObject(); change.Change == audit.Removed {
			_ = s.feed.Delete(obj)
		} else {
			_ = s.feed.Update(obj)
		}
	}
}

// list asks as a reflector does, for any version, unless the engine changes that.
func (w *World) list(s *watch) {
	length := len(w.log)
	if s.staleBy > 0 {
		w.Reached[string(faults.StaleList)]++
		if engine.ConsistentRead(metav1.ListOptions{ResourceVersion: "0"}).ResourceVersion != "" {
			length = max(1, length-s.staleBy)
		}
		s.staleBy = 0
	}
	last := w.log[length-1]
	writes := w.logOf[s.resource]
	covered := sort.Search(len(writes), func(i int) bool { return writes[i].At.After(last.At) })
	items := objectsAfter(writes[:covered])
	s.onTheWire = func() {
		s.delivered = covered
		_ = s.feed.Replace(items, last.Object.GetResourceVersion())
	}
}

// objectsAfter returns copies of the objects that some writes leave, by name.
func objectsAfter(writes []*audit.Write) (items []any) {
	objects := map[plan.Key]plan.Object{}
	for _, change := range writes {
		objects[plan.KeyOf(change.Object)] = change.Object
		if change.Change == audit.Removed {
			delete(objects, plan.KeyOf(change.Object))
		}
	}
	byName := func(a, b plan.Key) int { return cmp.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(objects), byName) {
		items = append(items, objects[key].DeepCopyObject())
	}
	return items
}

// deliverAll brings every watch up to date that is not held. A held one still gets its list.
func (w *World) deliverAll() (moved bool) {
	if w.leader == nil {
		return false
	}
	for _, s := range w.leader.watches {
		for w.pending(s) && (s.mustList || !w.held[nameOf(s.resource)]) {
			w.advance(s)
			moved = true
		}
	}
	return moved
}
