package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/script"
)

// chore is one write that a stock controller has to make.
type chore func(api engine.API) error

// doChore has the scheduler, a stock controller or an operator make one write.
func (w *World) doChore(choice int) bool {
	pods := script.All(w.stage, plan.Pods)
	chores := slices.Concat(
		w.garbageChores(),
		w.namespaceChores(),
		w.quotaChores(pods),
		w.schedulerChores(pods),
		w.claimChores(pods),
		w.podCollectorChores(pods),
		w.probeChores(pods),
		w.deadlineChores(pods),
		w.disruptionChores(pods),
		w.operatorChores(pods),
		w.jobSetChores(),
		w.autoscalerChores(),
	)
	if len(chores) == 0 {
		return false
	}
	if err := chores[choice%len(chores)](w.server.As("kube-controller-manager")); err != nil {
		w.fail("stock controller", "A stock controller failed: %v", err)
	}
	w.takeInChanges(nil)
	return true
}

func (w *World) deleting(o script.Found) chore {
	return func(api engine.API) error {
		options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		_, err := api.Delete(w.ctx, o.Ref, options)
		return err
	}
}

func (w *World) editing(o script.Found, part engine.Subresource, edit func(plan.Object)) chore {
	return func(api engine.API) error {
		obj := o.Object.DeepCopyObject().(plan.Object)
		edit(obj)
		_, err := api.Update(w.ctx, o.Ref, part, obj)
		return err
	}
}

func (w *World) garbageChores() (chores []chore) {
	if w.held["collector"] {
		return nil
	}
	everything := w.stage.Everything()
	byUID := map[types.UID]plan.Object{}
	hasDependents := map[types.UID]bool{}
	for _, o := range everything {
		byUID[o.Object.GetUID()] = o.Object
	}
	for _, o := range everything {
		ref := metav1.GetControllerOfNoCopy(o.Object)
		if ref == nil {
			continue
		}
		hasDependents[ref.UID] = true
		owner := byUID[ref.UID]
		doomed := owner == nil || awaits(owner, metav1.FinalizerDeleteDependents)
		switch {
		case owner != nil && awaits(owner, metav1.FinalizerOrphanDependents):
			chores = append(chores, w.editing(o, engine.Whole, func(obj plan.Object) { obj.SetOwnerReferences(nil) }))
		case doomed && o.Object.GetDeletionTimestamp() == nil:
			chores = append(chores, w.deleting(o))
		}
	}
	for _, o := range everything {
		for _, finalizer := range []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents} {
			if awaits(o.Object, finalizer) && !hasDependents[o.Object.GetUID()] {
				chores = append(chores, w.editing(o, engine.Whole, func(obj plan.Object) {
					others := slices.DeleteFunc(obj.GetFinalizers(), func(f string) bool { return f == finalizer })
					obj.SetFinalizers(others)
				}))
			}
		}
	}
	return chores
}

func awaits(obj plan.Object, finalizer string) bool {
	return obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), finalizer)
}

func (w *World) namespaceChores() (chores []chore) {
	for _, namespace := range script.All(w.stage, plan.Namespaces) {
		if namespace.DeletionTimestamp == nil {
			continue
		}
		for _, o := range w.stage.Everything() {
			if o.Namespace == namespace.Name && o.Object.GetDeletionTimestamp() == nil {
				chores = append(chores, w.deleting(o))
			}
		}
	}
	return chores
}

func (w *World) quotaChores(pods []*corev1.Pod) (chores []chore) {
	for _, quota := range script.All(w.stage, plan.Quotas) {
		used := int64(0)
		for _, pod := range pods {
			if pod.Namespace == quota.Namespace && !script.Ended(pod) {
				used++
			}
		}
		status := corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{}}
		status.Used[corev1.ResourcePods] = *resource.NewQuantity(used, resource.DecimalSI)
		if _, limited := quota.Spec.Hard[gpusInQuota]; limited {
			status.Used[gpusInQuota] = w.gpusClaimedIn(quota.Namespace)
		}
		if quota.Status.Hard != nil && quota.Status.Hard.Pods().Equal(*quota.Spec.Hard.Pods()) &&
			quota.Status.Used.Pods().Value() == used && quota.Status.Used[gpusInQuota].Equal(status.Used[gpusInQuota]) {
			continue
		}
		target := script.Found{Ref: plan.Quotas.Ref(quota), Object: quota}
		chores = append(chores, w.editing(target, engine.Status, func(obj plan.Object) {
			obj.(*corev1.ResourceQuota).Status = status
		}))
	}
	return chores
}
