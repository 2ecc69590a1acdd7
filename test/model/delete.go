package model

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
)

func (c client) Delete(_ context.Context, ref plan.Ref, options metav1.DeleteOptions) (plan.Object, error) {
	old := c.find(ref)
	if old == nil {
		return nil, notFound(ref)
	}
	if err := checkPreconditions(ref, old, options); err != nil {
		return nil, err
	}
	obj := clone(old)
	switch typed := obj.(type) {
	case *corev1.Namespace:
		// Its controller would empty it and then remove it, which no simulation needs to see.
		typed.DeletionTimestamp = new(c.time())
		typed.Status.Phase = corev1.NamespaceTerminating
		return c.store(ref.Resource, obj), nil
	case *corev1.Pod:
		if ptr.Deref(typed.DeletionGracePeriodSeconds, -1) != 0 {
			return c.deleteGracefully(ref, typed, options), nil
		}
	}
	setPropagation(obj, options.PropagationPolicy)
	if len(obj.GetFinalizers()) > 0 {
		c.markDeleted(obj, 0)
		return c.store(ref.Resource, obj), nil
	}
	if len(old.GetFinalizers()) > 0 && ptr.Deref(options.Preconditions, metav1.Preconditions{}).ResourceVersion != nil {
		// The real server loses track of the version when a delete takes off the last finalizer.
		return nil, conflict(ref, "the object has been modified")
	}
	last := c.remove(ref)
	if ref.Resource == plan.Quotas.Resource || ref.Resource == plan.Pods.Resource {
		return last, nil
	}
	return nil, nil
}

func checkPreconditions(ref plan.Ref, obj plan.Object, options metav1.DeleteOptions) error {
	want := ptr.Deref(options.Preconditions, metav1.Preconditions{})
	if ptr.Deref(want.UID, obj.GetUID()) != obj.GetUID() ||
		ptr.Deref(want.ResourceVersion, obj.GetResourceVersion()) != obj.GetResourceVersion() {
		return conflict(ref, "a precondition failed")
	}
	return nil
}

func setPropagation(obj plan.Object, policy *metav1.DeletionPropagation) {
	if policy == nil {
		return
	}
	finalizers := obj.GetFinalizers()
	for p, name := range map[metav1.DeletionPropagation]string{
		metav1.DeletePropagationOrphan:     metav1.FinalizerOrphanDependents,
		metav1.DeletePropagationForeground: metav1.FinalizerDeleteDependents,
	} {
		if p != *policy {
			finalizers = slices.DeleteFunc(finalizers, func(f string) bool { return f == name })
		} else if !slices.Contains(finalizers, name) {
			finalizers = append(finalizers, name)
		}
	}
	obj.SetFinalizers(finalizers)
}

// markDeleted raises the generation only at the first delete. A later one can shorten the
// grace period, but not to before now, and then leaves at most a second of it.
func (s *Server) markDeleted(obj plan.Object, grace int64) {
	now := s.time().Time
	at := obj.GetDeletionTimestamp()
	granted := ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0)
	end := now.Add(time.Duration(grace) * time.Second)
	switch {
	case at == nil:
		if obj.GetGeneration() > 0 {
			obj.SetGeneration(obj.GetGeneration() + 1)
		}
	case granted == 0:
		return
	default:
		end = at.Add(time.Duration(grace-granted) * time.Second)
		if end.Before(now) {
			end = now
			grace = min(grace, 1)
		}
	}
	obj.SetDeletionTimestamp(new(metav1.NewTime(end)))
	obj.SetDeletionGracePeriodSeconds(&grace)
}

func (c client) deleteGracefully(ref plan.Ref, pod *corev1.Pod, options metav1.DeleteOptions) plan.Object {
	asked := options.GracePeriodSeconds
	usual := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	grace := ptr.Deref(asked, usual)
	switch {
	case pod.DeletionTimestamp != nil:
		if asked == nil || *asked >= *pod.DeletionGracePeriodSeconds {
			return pod
		}
	case pod.Spec.NodeName == "", pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
		grace = 0
	}
	setPropagation(pod, options.PropagationPolicy)
	c.markDeleted(pod, grace)
	reply := c.store(ref.Resource, pod)
	if grace == 0 && len(pod.Finalizers) == 0 {
		return c.remove(ref)
	}
	return reply
}

func (c client) Evict(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) error {
	// To admission, an eviction is a create.
	if err := c.admitToNamespace(ref); err != nil {
		return err
	}
	old := c.find(ref)
	if old == nil {
		return notFound(ref)
	}
	if err := checkPreconditions(ref, old, options); err != nil {
		return err
	}
	pod := clone(old).(*corev1.Pod)
	if err := c.chargeBudget(pod); err != nil {
		return err
	}
	isDisruption := func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }
	if !slices.ContainsFunc(pod.Status.Conditions, isDisruption) {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type:               corev1.DisruptionTarget,
			Status:             corev1.ConditionTrue,
			Reason:             "EvictionByEvictionAPI",
			LastTransitionTime: c.time(),
		})
	}
	c.store(ref.Resource, pod)
	options.Preconditions = nil
	_, err := c.Delete(ctx, ref, options)
	return err
}
