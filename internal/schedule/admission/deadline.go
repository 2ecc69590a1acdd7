package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	basePatience      = time.Minute
	patiencePerMember = 100 * time.Millisecond
	// refusalPatience follows the scheduler's refusal of a pinned pod. It outlasts a lag of the scheduler's own cache.
	refusalPatience = 15 * time.Second
)

func (k *keeping) patience() time.Duration {
	return basePatience + time.Duration(k.Gang.Spec.Size)*patiencePerMember
}

// passed reports whether a deadline has, and otherwise looks again then.
func (k *keeping) passed(deadline time.Time) bool {
	if deadline.After(k.now) {
		k.result.RecheckBy(deadline)
	}
	return !deadline.After(k.now)
}

func (k *keeping) takeBack(reason, message string) {
	k.Status.State = v1alpha1.GangTakenBack
	k.Status.Reason = reason
	k.Status.Message = message
}

func (k *keeping) watchBinds() {
	for _, set := range k.Sets {
		for _, member := range slices.Sorted(maps.Keys(set.Pods)) {
			for _, pod := range set.Pods[member] {
				k.watchBind(pod, set.Needed.Has(member) && k.Status.PlacedAt != nil)
			}
		}
	}
}

func (k *keeping) watchDeadlines() {
	k.watchBinds()
	for _, failed := range k.failures {
		if failed.Outcome == plan.Refused && failed.Target.Resource == plan.Pods.Resource &&
			k.passed(failed.Since.Add(refusalPatience)) {
			k.takeBack(gang.NotCreated, "its pods cannot be ungated: "+failed.Message)
		}
	}
	switch since := k.Status.IncompleteSince; {
	case !k.Open():
	case !k.lacksSeats() && !k.Unreleased():
		k.Status.IncompleteSince = nil
	case since == nil:
		k.Status.IncompleteSince = new(metav1.NewTime(k.now.Truncate(time.Second)))
	case !k.passed(since.Add(k.patience())):
	case k.lacksSeats():
		k.takeBack(gang.SeatLost, "it lost a node, and "+cmp.Or(k.Status.Message, "found no other"))
	default:
		k.takeBack(gang.NotCreated, "not all of its pods could be created")
	}
}

// watchBind ends the wait for a pinned pod that the scheduler does not bind.
func (k *keeping) watchBind(pod *corev1.Pod, required bool) {
	if pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 || gang.Recalled(pod) {
		return
	}
	scheduled := tracking.Condition(pod, corev1.PodScheduled)
	patience := k.patience()
	message := fmt.Sprintf("pod %s was not bound to %s", pod.Name, gang.NodeOf(pod))
	if scheduled.Reason == corev1.PodReasonUnschedulable {
		patience = refusalPatience
		message = message + ": " + scheduled.Message
	}
	switch {
	case !k.passed(gang.PinnedAt(pod).Add(patience)):
	case required:
		// Behind a lagging watch, the pod may have been bound long ago.
		k.fences = append(k.fences, plan.Pods.Confirm(pod).IfUnchanged(pod))
		k.takeBack(gang.NotBound, message)
	default:
		k.actions = append(k.actions, gang.Recall(pod, message))
	}
}
