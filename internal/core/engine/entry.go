package engine

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"muster.dev/muster/internal/core/plan"
)

// entry is one version of an object. It never changes, so snapshots can share it.
//
// The object is whole or packed. A packed one takes a fraction of the memory, and has no
// pointers for the garbage collector to follow.
type entry struct {
	key     plan.Key
	uid     types.UID
	version string
	whole   plan.Object
	packed  []byte
	filings []*filing
}

// filing is an object's place in an index.
type filing struct {
	index  *plan.Index
	value  string
	key    plan.Key
	object plan.Object
	// derived is nil unless the index derives something. The first decision that asks does the work.
	derived func() any
}

// message is an object that has a protobuf form.
type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func newEntry(resource *plan.Resource, obj plan.Object, filings []*filing) *entry {
	e := &entry{key: plan.KeyOf(obj), uid: obj.GetUID(), version: obj.GetResourceVersion(), filings: filings}
	if len(filings) > 0 || resource.Dormant == nil || !resource.Dormant(obj) {
		e.whole = obj
		return e
	}
	data, err := obj.(message).Marshal()
	utilruntime.Must(err)
	e.packed = data
	return e
}

// object returns nil for a nil entry.
func (e *entry) object(resource *plan.Resource) plan.Object {
	if e == nil {
		return nil
	}
	if e.whole != nil {
		return e.whole
	}
	obj := resource.New()
	utilruntime.Must(obj.(message).Unmarshal(e.packed))
	return obj
}

func filingsIn(index *plan.Index, obj plan.Object) (filings []*filing) {
	values := index.Values(obj)
	var derived func() any
	if index.Derive != nil && len(values) > 0 {
		derived = sync.OnceValue(func() any { return index.Derive(obj) })
	}
	for _, value := range values {
		filings = append(
			filings,
			&filing{index: index, value: value, key: plan.KeyOf(obj), object: obj, derived: derived},
		)
	}
	return filings
}

func keyBefore(a, b plan.Key) bool {
	if a.Namespace != b.Namespace {
		return a.Namespace < b.Namespace
	}
	return a.Name < b.Name
}

func entryBefore(a, b *entry) bool { return keyBefore(a.key, b.key) }

func filingBefore(a, b *filing) bool {
	if order := strings.Compare(a.value, b.value); order != 0 {
		return order < 0
	}
	return keyBefore(a.key, b.key)
}
