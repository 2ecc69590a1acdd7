package tracking

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

// Orphans releases held pods which no job controls any more.
// Nothing else would ever remove their finalizer.
type Orphans struct {
	// Jobs are the resources whose own reconcilers look after the pods that they control.
	Jobs []*plan.Resource
}

// Name implements plan.Reconciler.
func (*Orphans) Name() string { return "orphan" }

// Watches implements plan.Reconciler.
func (o *Orphans) Watches() []plan.Watch {
	return []plan.Watch{plan.Pods.Watch(func(_ plan.View, pod *corev1.Pod) []plan.Key {
		if o.orphaned(pod) {
			return []plan.Key{plan.KeyOf(pod)}
		}
		return nil
	})}
}

// Decide implements plan.Reconciler.
func (o *Orphans) Decide(s plan.Snapshot) plan.Plan {
	var p plan.Plan
	if pod := plan.Pods.Get(s.View, s.Key); pod != nil && o.orphaned(pod) {
		// A job may be adopting the pod at this moment.
		p.Then(Abandon(pod)[0].IfUnchanged(pod))
	}
	return p
}

func (o *Orphans) orphaned(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil {
		return Held(pod) || awaitsJob(pod)
	}
	// A gated pod of another controller is not deleted, since that controller would only create it again.
	controlledByJob := slices.ContainsFunc(o.Jobs, func(r *plan.Resource) bool { return r.Owns(controller) })
	return Held(pod) && !controlledByJob
}
