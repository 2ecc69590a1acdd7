package gang

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// DisruptionReason is the reason of the condition DisruptionTarget on a pod that is evicted for a claim.
const DisruptionReason = "EvictionByMuster"

// evictedCondition repeats DisruptionTarget, which a drain, the kubelet or the pod collector may overwrite.
const evictedCondition corev1.PodConditionType = "muster.dev/Evicted"

// Marked reports whether a pod was told of its eviction. It had not ended then, so a failure may come from the loss
// of its peers, and is not the job's fault.
func Marked(pod *corev1.Pod) bool {
	return tracking.Condition(pod, evictedCondition).Status == corev1.ConditionTrue ||
		disruptedBy(pod, DisruptionReason)
}

func recalledForClaim(pod *corev1.Pod) bool {
	return Recalled(pod) && pod.Annotations[evictedForAnnotation] != ""
}

// Evicts reports whether the job must stop a pod for another gang's claim.
func (m *Membership) Evicts(pod *corev1.Pod) bool { return m.whyEvicted(pod) != "" }

func (m *Membership) whyEvicted(pod *corev1.Pod) string {
	switch eviction := m.ticket.Eviction; {
	case !Enrolled(pod):
		return ""
	case recalledForClaim(pod):
		return "the pod " + shortened(pod.Annotations[recalledAnnotation])
	case eviction.Whole && KeyOf(pod).Name == m.nameOf(eviction.Round):
		return eviction.Message
	default:
		return ""
	}
}

// MarkVictims returns the writes that give the condition DisruptionTarget to the evicted pods that have nodes.
// While there are any, the job must delete no evicted pod, or one that is not marked yet could fail for that.
// A write that keeps failing holds nothing up.
func (m *Membership) MarkVictims(pods []*corev1.Pod) (marks []plan.Effect) {
	hopeless := map[plan.Ref]bool{}
	for _, failed := range m.snapshot.FailedEffects {
		// A refused delete counts too, since its record takes the place of that of the mark before it.
		// One that has failed in another way says nothing about a mark.
		bearsOnMark := failed.Verb != plan.Delete || failed.Outcome == plan.Refused
		hopeless[failed.Target] = bearsOnMark && tracking.WorthReporting(failed, m.snapshot.Now)
	}
	for _, pod := range pods {
		if tracking.Active(pod) && NodeOf(pod) != "" && m.Evicts(pod) && !disruptedBy(pod, DisruptionReason) {
			marks = append(marks, mark(pod, m.whyEvicted(pod), m.snapshot.Now))
		}
	}
	// The hopeless ones stay in the plan beside the others, since the engine forgets a failure that is left out.
	if !slices.ContainsFunc(marks, func(e plan.Effect) bool { return !hopeless[e.Target] }) {
		return nil
	}
	return marks
}

// mark is conditional, so that it never excuses a pod which has failed by itself.
func mark(pod *corev1.Pod, message string, now time.Time) plan.Effect {
	var conditions []plan.Fields
	for _, is := range []corev1.PodConditionType{corev1.DisruptionTarget, evictedCondition} {
		conditions = append(conditions, plan.Fields{
			"type":               is,
			"status":             corev1.ConditionTrue,
			"reason":             DisruptionReason,
			"message":            message,
			"lastTransitionTime": now.UTC().Format(time.RFC3339),
		})
	}
	changes := plan.Fields{"status": plan.Fields{"conditions": conditions}}
	return plan.Pods.PatchStatus(pod, types.StrategicMergePatchType, changes).IfUnchanged(pod)
}
