package engine

import (
	"iter"

	"github.com/google/btree"

	"muster.dev/muster/internal/core/plan"
)

// treeDegree is small because the first write after each snapshot copies a path through the tree.
const treeDegree = 8

// table is the objects of one resource and their indexes. Its trees are copied on write,
// so a clone costs the same however many objects there are.
type table struct {
	resource *plan.Resource
	entries  *btree.BTreeG[*entry]
	indexes  map[*plan.Index]*btree.BTreeG[*filing]
	listed   bool
}

func newTable(resource *plan.Resource) *table {
	return &table{
		resource: resource,
		entries:  btree.NewG(treeDegree, entryBefore),
		indexes:  map[*plan.Index]*btree.BTreeG[*filing]{},
	}
}

func (t *table) addIndex(index *plan.Index) { t.indexes[index] = btree.NewG(treeDegree, filingBefore) }

func (t *table) clone() *table {
	indexes := make(map[*plan.Index]*btree.BTreeG[*filing], len(t.indexes))
	for index, filings := range t.indexes {
		indexes[index] = filings.Clone()
	}
	return &table{resource: t.resource, entries: t.entries.Clone(), indexes: indexes, listed: t.listed}
}

// entry returns nil if there is no such object.
func (t *table) entry(key plan.Key) *entry {
	found, _ := t.entries.Get(&entry{key: key})
	return found
}

// get returns nil if there is no such object.
func (t *table) get(key plan.Key) plan.Object { return t.entry(key).object(t.resource) }

// all yields the objects in the order of their keys.
func (t *table) all(yield func(plan.Object) bool) {
	t.entries.Ascend(func(e *entry) bool { return yield(e.object(t.resource)) })
}

func (t *table) filedUnder(index *plan.Index, value string) iter.Seq[*filing] {
	filings, exists := t.indexes[index]
	if !exists {
		panic("no watch names the index of " + t.resource.Plural + " that was asked for " + value)
	}
	return func(yield func(*filing) bool) {
		filings.AscendGreaterOrEqual(
			&filing{value: value},
			func(f *filing) bool { return f.value == value && yield(f) },
		)
	}
}

// put returns the entry that the new one has replaced, or nil.
func (t *table) put(e *entry) *entry {
	old, _ := t.entries.ReplaceOrInsert(e)
	t.unfile(old)
	for _, f := range e.filings {
		t.indexes[f.index].ReplaceOrInsert(f)
	}
	return old
}

func (t *table) remove(e *entry) {
	t.entries.Delete(e)
	t.unfile(e)
}

func (t *table) unfile(e *entry) {
	if e == nil {
		return
	}
	for _, f := range e.filings {
		t.indexes[f.index].Delete(f)
	}
}
