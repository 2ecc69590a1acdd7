package tracking

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

// Owner is a kind of job, seen as the controller of pods.
type Owner struct {
	resource *plan.Resource
	// unsettled leaves out pods that have ended and been released, so that a pass
	// costs no more for all the pods that a job once had.
	unsettled plan.TypedIndex[*corev1.Pod]
}

// NewOwner declares that objects of a resource control pods.
func NewOwner(resource *plan.Resource) Owner {
	o := Owner{resource: resource}
	o.unsettled = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		if key, owned := o.KeyFor(pod); owned && !Settled(pod) {
			return []string{key.String()}
		}
		return nil
	})
	return o
}

// AllPods declares an index of pods by their job's UID, which has settled pods too. A job whose pods have fixed
// names needs it, because an ended pod keeps its name from its successor.
func (o Owner) AllPods() plan.TypedIndex[*corev1.Pod] {
	return plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		if ref := metav1.GetControllerOfNoCopy(pod); o.resource.Owns(ref) {
			return []string{string(ref.UID)}
		}
		return nil
	})
}

// KeyFor returns the key of the job that controls obj, if one of this kind does.
func (o Owner) KeyFor(obj metav1.Object) (plan.Key, bool) {
	ref := metav1.GetControllerOfNoCopy(obj)
	if !o.resource.Owns(ref) {
		return plan.Key{}, false
	}
	return plan.Key{Namespace: obj.GetNamespace(), Name: ref.Name}, true
}

// WatchPods wakes a job when one of its pods changes.
func (o Owner) WatchPods() plan.Watch {
	return plan.Pods.Watch(func(_ plan.View, pod *corev1.Pod) []plan.Key { return o.KeysFor(pod) }, o.unsettled)
}

// KeysFor is KeyFor in the form that a watch needs.
func (o Owner) KeysFor(obj metav1.Object) []plan.Key {
	if key, owned := o.KeyFor(obj); owned {
		return []plan.Key{key}
	}
	return nil
}

// PodsOf returns the unsettled pods of a job.
func (o Owner) PodsOf(view plan.View, job metav1.Object) []*corev1.Pod {
	ofNamesake := func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, job) }
	return slices.DeleteFunc(o.Unsettled(view, plan.KeyOf(job)), ofNamesake)
}

// Unsettled returns the pods that are held or have not ended, of the job at key and of
// any earlier job of that name.
func (o Owner) Unsettled(view plan.View, key plan.Key) []*corev1.Pod {
	return o.unsettled.Find(view, key.String())
}

// Reference makes job the controller of whatever carries the result.
func (o Owner) Reference(job metav1.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(job, o.resource.GroupVersionKind)
}

// Adopt makes job the controller of a pod that has none, and holds the pod.
func (o Owner) Adopt(job metav1.Object, pod *corev1.Pod) plan.Effect {
	return patchMetadata(pod, plan.Fields{
		"ownerReferences": []metav1.OwnerReference{o.Reference(job)},
		"finalizers":      []string{Finalizer},
	}).IfUnchanged(pod)
}

// Disown ends job's control of a pod and releases it.
func Disown(job metav1.Object, pod *corev1.Pod) plan.Effect {
	return patchMetadata(pod, plan.Fields{
		"ownerReferences": []plan.Fields{{"$patch": "delete", "uid": job.GetUID()}},
		dropFinalizers:    []string{Finalizer},
	}).IfUnchanged(pod)
}

// Abandon releases pods that no job will run. One that is gated for its job could never start, and is deleted
// first.
func Abandon(pods ...*corev1.Pod) (effects []plan.Effect) {
	for _, pod := range pods {
		if awaitsJob(pod) {
			effects = append(effects, plan.Pods.Delete(pod).IfUnchanged(pod))
		} else if Held(pod) {
			effects = append(effects, Release(pod))
		}
	}
	return effects
}

// Dismiss plans the next move for a pod that no open attempt accounts for. If it is
// active, it comes from a create that landed late, and is deleted before it is released.
func Dismiss(pod *corev1.Pod) []plan.Effect {
	if Active(pod) {
		return []plan.Effect{plan.Pods.Delete(pod)}
	}
	return Abandon(pod)
}
