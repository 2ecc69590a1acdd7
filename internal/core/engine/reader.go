package engine

import (
	"slices"

	"muster.dev/muster/internal/core/plan"
)

// reader implements plan.View for one decision or callback.
type reader struct {
	tables map[*plan.Resource]*table
	// unlisted is a resource that was read before its first list, and so seemed empty.
	unlisted *plan.Resource
	// key is that of the task, and subject is the first object that was read by that key.
	key     plan.Key
	subject plan.Object
}

func (r *reader) table(resource *plan.Resource) *table {
	t, watched := r.tables[resource]
	if !watched {
		panic("no reconciler watches " + resource.Plural)
	}
	if !t.listed {
		r.unlisted = resource
	}
	return t
}

func (r *reader) Listed(resource *plan.Resource) bool {
	t, watched := r.tables[resource]
	return watched && t.listed
}

func (r *reader) Get(ref plan.Ref) plan.Object {
	obj := r.table(ref.Resource).get(ref.Key)
	if r.subject == nil && ref.Key == r.key {
		r.subject = obj
	}
	return obj
}

func (r *reader) Find(index *plan.Index, value string) (found []plan.Object) {
	for f := range r.table(index.Resource).filedUnder(index, value) {
		found = append(found, f.object)
	}
	return found
}

func (r *reader) Derived(index *plan.Index, value string) (found []any) {
	for f := range r.table(index.Resource).filedUnder(index, value) {
		found = append(found, f.derived())
	}
	return found
}

func (r *reader) Any(index *plan.Index, value string) bool {
	for range r.table(index.Resource).filedUnder(index, value) {
		return true
	}
	return false
}

func (r *reader) All(resource *plan.Resource) []plan.Object {
	return slices.Collect(r.table(resource).all)
}
