package engine

import (
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"muster.dev/muster/internal/core/plan"
)

// entry is one object of a store, whole or packed. A packed one takes a fraction of the memory,
// and has no pointers for the garbage collector to follow. The zero entry is no object.
type entry struct {
	uid     types.UID
	version string
	whole   plan.Object
	packed  []byte
}

// message is an object that has a protobuf form.
type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func newEntry(obj plan.Object, pack bool) entry {
	e := entry{uid: obj.GetUID(), version: obj.GetResourceVersion(), whole: obj}
	if pack {
		data, err := obj.(message).Marshal()
		utilruntime.Must(err)
		e.whole = nil
		e.packed = data
	}
	return e
}

func (e entry) object(resource *plan.Resource) plan.Object {
	if e.packed == nil {
		return e.whole
	}
	obj := resource.New()
	utilruntime.Must(obj.(message).Unmarshal(e.packed))
	return obj
}
