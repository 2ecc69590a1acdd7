package tracking

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

// Leftovers releases the pods of jobs which no longer exist. It is a reconciler
// of its own so that neither it nor a new job of the same name can hold the other up.
type Leftovers struct{ Owner }

// Name implements plan.Reconciler.
func (l Leftovers) Name() string { return strings.ToLower(l.resource.Kind) + "-leftovers" }

// Watches implements plan.Reconciler.
func (l Leftovers) Watches() []plan.Watch {
	return []plan.Watch{
		{Resource: l.resource, Concerns: func(view plan.View, job plan.Object) []plan.Key {
			return l.unlessCurrent(view, plan.KeyOf(job), job.GetUID())
		}},
		plan.Pods.Watch(func(view plan.View, pod *corev1.Pod) []plan.Key {
			if key, owned := l.KeyFor(pod); owned && Held(pod) {
				return l.unlessCurrent(view, key, metav1.GetControllerOfNoCopy(pod).UID)
			}
			return nil
		}, l.unsettled),
	}
}

func (l Leftovers) unlessCurrent(view plan.View, key plan.Key, uid types.UID) []plan.Key {
	if job := view.Get(plan.Ref{Resource: l.resource, Key: key}); job != nil && job.GetUID() == uid {
		return nil
	}
	return []plan.Key{key}
}

// Decide implements plan.Reconciler.
// A job's absence from a view that lags proves nothing, so the plan confirms it first.
func (l Leftovers) Decide(s plan.Snapshot) plan.Plan {
	pods := l.Unsettled(s.View, s.Key)
	confirm := l.resource.ConfirmAbsent(s.Key)
	if job := s.View.Get(confirm.Target); job != nil {
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, job) })
		confirm = l.resource.Confirm(job)
	}
	var p plan.Plan
	if releases := Abandon(pods...); len(releases) > 0 {
		p.Then(confirm)
		p.Then(releases...)
	}
	return p
}
