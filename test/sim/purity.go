package sim

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"

	"muster.dev/muster/internal/core/plan"
)

// witness has a copy of every object that a decision has read. Each is compared once, at
// the end, which costs far less than a comparison after every decision.
type witness struct {
	seen  map[plan.Object]bool
	reads []read
}

type read struct{ object, copied plan.Object }

func (w *witness) note(objects ...plan.Object) {
	for _, obj := range objects {
		if obj != nil && !w.seen[obj] {
			w.seen[obj] = true
			w.reads = append(w.reads, read{object: obj, copied: obj.DeepCopyObject().(plan.Object)})
		}
	}
}

// watching returns reconcilers whose reads the witness sees.
func (w *witness) watching(reconcilers []plan.Reconciler) (watched []plan.Reconciler) {
	for _, reconciler := range reconcilers {
		watched = append(watched, &witnessedReconciler{Reconciler: reconciler, witness: w})
	}
	return watched
}

type witnessedReconciler struct {
	plan.Reconciler
	witness *witness
}

func (r *witnessedReconciler) Decide(s plan.Snapshot) plan.Plan {
	s.View = witnessedView{View: s.View, witness: r.witness}
	return r.Reconciler.Decide(s)
}

type witnessedView struct {
	plan.View
	witness *witness
}

func (v witnessedView) Get(ref plan.Ref) plan.Object {
	obj := v.View.Get(ref)
	v.witness.note(obj)
	return obj
}

func (v witnessedView) Find(index *plan.Index, value string) []plan.Object {
	objects := v.View.Find(index, value)
	v.witness.note(objects...)
	return objects
}

func (v witnessedView) All(resource *plan.Resource) []plan.Object {
	objects := v.View.All(resource)
	v.witness.note(objects...)
	return objects
}

// checkSnapshotsUnchanged fails if a decision has changed an object of its snapshot, which all decisions share.
func (w *World) checkSnapshotsUnchanged() {
	for _, r := range w.witness.reads {
		// The first comparison is the quick one, and the second ignores what a quantity caches.
		if !reflect.DeepEqual(r.object, r.copied) && !equality.Semantic.DeepEqual(r.object, r.copied) {
			w.fail("impure decision", "A decision changed %s in its snapshot:\n%s",
				r.copied.GetName(), diff.Diff(r.copied, r.object))
		}
	}
}
