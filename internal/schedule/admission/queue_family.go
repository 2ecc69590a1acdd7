package admission

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/queues"
)

// parentOf returns "" for the root.
func parentOf(q *scheduling.Queue) string {
	if q.Name == queues.Root {
		return ""
	}
	return cmp.Or(q.Spec.Parent, queues.Root)
}

var queuesByParent = plan.Queues.IndexBy(func(q *scheduling.Queue) []string { return []string{parentOf(q)} })

// inFamily returns a queue's node in the tree of only its ancestors and its children, on which its problems depend.
func inFamily(view plan.View, q *scheduling.Queue) *queues.Queue {
	family := map[string]*scheduling.Queue{}
	for above := q; above != nil && family[above.Name] == nil; {
		family[above.Name] = above
		above = plan.Queues.Get(view, plan.Key{Name: parentOf(above)})
	}
	for _, child := range queuesByParent.Find(view, q.Name) {
		family[child.Name] = child
	}
	return queues.NewTree(slices.Collect(maps.Values(family))).Find(q.Name)
}

func selfAndParent(_ plan.View, q *scheduling.Queue) []plan.Key {
	if q.Name == queues.Root {
		return []plan.Key{plan.KeyOf(q)}
	}
	return []plan.Key{plan.KeyOf(q), {Name: parentOf(q)}}
}

// descendants ends on a cycle too: each queue has one parent, so the only cycle below q leads through q.
func descendants(view plan.View, q *scheduling.Queue) []plan.Key {
	found := []plan.Key{plan.KeyOf(q)}
	for i := 0; i < len(found); i++ {
		children := queuesByParent.Keys(view, found[i].Name)
		found = append(found, slices.DeleteFunc(children, func(key plan.Key) bool { return key.Name == q.Name })...)
	}
	return found[1:]
}

// sameRules is true for an update of a queue's status alone.
func sameRules(before, after plan.Object) bool {
	a := before.(*scheduling.Queue)
	b := after.(*scheduling.Queue)
	return maps.Equal(a.Annotations, b.Annotations) && equality.Semantic.DeepEqual(a.Spec, b.Spec)
}
