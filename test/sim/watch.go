package sim

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

// watch is a reflector: a list, and then the log from there on.
type watch struct {
	resource *plan.Resource
	feed     engine.Feed
	// position is how much of the log has been served.
	position int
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

func (w *World) pending(s *watch) bool {
	return s.mustList ||
		slices.ContainsFunc(w.log[s.position:], func(change *audit.Write) bool { return change.Resource == s.resource })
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

// advance moves a watch on by one list or event, or half of one: a list takes time to arrive.
func (w *World) advance(s *watch) (moved bool) {
	switch {
	case s.onTheWire != nil:
		s.onTheWire()
		s.onTheWire = nil
		s.mustList = false
		return true
	case s.mustList:
		w.list(s)
		return true
	}
	for s.position < len(w.log) {
		change := w.log[s.position]
		s.position++
		if change.Resource != s.resource {
			continue
		}
		if obj := change.Object.DeepCopyObject(); change.Change == audit.Removed {
			_ = s.feed.Delete(obj)
		} else {
			_ = s.feed.Update(obj)
		}
		return true
	}
	return false
}

// list asks as a reflector does, for any version, unless the engine changes that.
func (w *World) list(s *watch) {
	s.position = len(w.log)
	if s.staleBy > 0 {
		w.Reached[string(faults.StaleList)]++
		if engine.ConsistentRead(metav1.ListOptions{ResourceVersion: "0"}).ResourceVersion != "" {
			s.position = max(1, s.position-s.staleBy)
		}
		s.staleBy = 0
	}
	objects := map[plan.Key]plan.Object{}
	for _, change := range w.log[:s.position] {
		if change.Resource == s.resource {
			objects[plan.KeyOf(change.Object)] = change.Object
			if change.Change == audit.Removed {
				delete(objects, plan.KeyOf(change.Object))
			}
		}
	}
	var items []any
	for _, key := range slices.SortedFunc(maps.Keys(objects), func(a, b plan.Key) int { return cmp.Compare(a.Name, b.Name) }) {
		items = append(items, objects[key].DeepCopyObject())
	}
	version := w.log[s.position-1].Object.GetResourceVersion()
	s.onTheWire = func() { _ = s.feed.Replace(items, version) }
}
