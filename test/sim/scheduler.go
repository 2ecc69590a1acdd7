package sim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/placeholder"
	"muster.dev/muster/test/script"
)

func found(pod *corev1.Pod) script.Found { return script.Found{Ref: plan.Pods.Ref(pod), Object: pod} }

// schedulerChores know CPU, cordons, the keys of taints, node affinity and devices.
func (w *World) schedulerChores(pods []*corev1.Pod) (chores []chore) {
	for _, pod := range pods {
		if pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 || !script.Active(pod) || w.held["scheduler"] {
			continue
		}
		if pod.Spec.SchedulerName == placeholder.SchedulerName {
			continue
		}
		if next := w.scheduling(pod, pods); next != nil {
			chores = append(chores, next)
		}
	}
	return chores
}

// scheduling returns the scheduler's next write for a pod, or nil.
func (w *World) scheduling(pod *corev1.Pod, pods []*corev1.Pod) chore {
	for _, node := range script.All(w.stage, plan.Nodes) {
		if !takes(node, pod, pods) {
			continue
		}
		claims, fits := w.withDevices(pod, node)
		if !fits {
			continue
		}
		if reserve := w.reserving(pod, claims); reserve != nil || slices.ContainsFunc(claims, awaitsDriver) {
			return reserve
		}
		bind := func(obj plan.Object) { obj.(*corev1.Pod).Spec.NodeName = node.Name }
		return w.editing(found(pod), engine.Whole, bind)
	}
	if len(pod.Status.Conditions) > 0 {
		return nil
	}
	return w.editing(found(pod), engine.Status, markUnschedulable)
}

func markUnschedulable(obj plan.Object) {
	obj.(*corev1.Pod).Status.Conditions = []corev1.PodCondition{{
		Type:    corev1.PodScheduled,
		Status:  corev1.ConditionFalse,
		Reason:  corev1.PodReasonUnschedulable,
		Message: "no node has room",
	}}
}

// abandoned reports whether no kubelet will ever end a pod.
func (w *World) abandoned(pod *corev1.Pod) bool {
	node := pod.Spec.NodeName
	if node == "" {
		return pod.DeletionTimestamp != nil
	}
	return node != script.ImaginaryNode && w.stage.Get(plan.Nodes.Resource, node) == nil
}

func takes(node *corev1.Node, pod *corev1.Pod, all []*corev1.Pod) bool {
	free := node.Status.Allocatable.Cpu().Value()
	for _, other := range all {
		if other == pod || (other.Spec.NodeName == node.Name && !script.Ended(other)) {
			free -= other.Spec.Containers[0].Resources.Requests.Cpu().Value()
		}
	}
	wanted, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	hasRoom := free >= 0 || pod.Spec.Containers[0].Resources.Requests.Cpu().IsZero()
	return wanted && hasRoom && !node.Spec.Unschedulable && tolerates(pod, node)
}

func tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	for _, taint := range node.Spec.Taints {
		covers := func(t corev1.Toleration) bool { return t.Key == "" || t.Key == taint.Key }
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(pod.Spec.Tolerations, covers) {
			return false
		}
	}
	return true
}

// podCollectorChores fail and then force-delete the pods whose node is gone, and those deleted before they had one.
func (w *World) podCollectorChores(pods []*corev1.Pod) (chores []chore) {
	for _, pod := range pods {
		// If the node comes back between the two steps, its kubelet takes the second.
		halfCollected := script.Ended(pod) && pod.DeletionTimestamp != nil
		if !w.abandoned(pod) && !halfCollected {
			continue
		}
		switch {
		case !script.Ended(pod):
			chores = append(chores, w.editing(found(pod), engine.Status, func(obj plan.Object) {
				status := &obj.(*corev1.Pod).Status
				status.Phase = corev1.PodFailed
				status.ObservedGeneration = obj.GetGeneration()
				if pod.Spec.NodeName != "" {
					mark := corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}
					mark.Reason = "DeletionByPodGC"
					alike := func(c corev1.PodCondition) bool { return c.Type == mark.Type }
					status.Conditions = append(slices.DeleteFunc(status.Conditions, alike), mark)
				}
			}))
		case pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds > 0:
			chores = append(chores, func(api engine.API) error {
				_, err := api.Delete(w.ctx, plan.Pods.Ref(pod), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
				return err
			})
		}
	}
	return chores
}
