package gang

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// evictedForAnnotation names the claimant of a pod above the minimum that is recalled for a claim.
const evictedForAnnotation = "muster.dev/evicted-for"

// EvictedWhole reports whether a gang was taken back for a claim, which is then the last of its evictions.
func EvictedWhole(status v1alpha1.GangStatus) bool {
	return status.State == v1alpha1.GangTakenBack && status.Reason == string(tracking.Evicted)
}

// DescribeEviction completes a sentence whose subject is the victim or one of its pods.
func DescribeEviction(e v1alpha1.Eviction) string {
	if e.Cause == v1alpha1.Preempt {
		return fmt.Sprintf("was evicted for %s, which has a higher priority", e.Claimant)
	}
	return fmt.Sprintf("was evicted for %s, whose queue %s reclaims what it had lent", e.Claimant, e.ClaimantQueue)
}

// RecallFor asks the job of a pod above the minimum to stop it for a claim.
func RecallFor(pod *corev1.Pod, e v1alpha1.Eviction) plan.Effect {
	annotations := plan.Fields{recalledAnnotation: DescribeEviction(e), evictedForAnnotation: e.Claimant}
	return annotate(plan.Pods.Resource, pod, annotations)
}
