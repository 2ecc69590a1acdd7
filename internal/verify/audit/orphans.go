package audit

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// orphans checks that no pod stays held once nothing controls it.
type orphans struct {
	*findings
	held map[types.UID]*Write
}

func newOrphans(f *findings) *orphans { return &orphans{findings: f, held: map[types.UID]*Write{}} }

func (o *orphans) observe(w *Write) {
	if pod, isPod := w.Object.(*corev1.Pod); isPod {
		delete(o.held, pod.UID)
		if w.Change != Removed && hasTrackingFinalizer(pod) && controllerUID(pod) == "" {
			o.held[pod.UID] = w
		}
	}
}

func (o *orphans) settled(time.Time) {
	for _, uid := range slices.Sorted(maps.Keys(o.held)) {
		o.about(o.held[uid])(ItSettles, "pod %s has no job, and stays held", o.held[uid].Object.GetName())
	}
}
