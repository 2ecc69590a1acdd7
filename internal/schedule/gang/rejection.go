package gang

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// longestQuote bounds what a ledger or a Gang repeats of another component's message.
const longestQuote = 1024

// turnedAway files, by the UID of their job, the held pods that their node did not take.
var turnedAway = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if !wasTurnedAway(pod) {
		return nil
	}
	return holderOf(pod)
})

// holderOf returns the UID of the job that has made a pod for its own gang and still holds it, if there is one.
// A host holds no pod, so it has each for as long as that exists.
func holderOf(pod *corev1.Pod) []string {
	if host := HostOf(pod); host != "" {
		return []string{string(host)}
	}
	job := metav1.GetControllerOfNoCopy(pod)
	if job == nil || !tracking.Held(pod) || tracking.InPodGroup(pod) {
		return nil
	}
	return []string{string(job.UID)}
}

func wasTurnedAway(pod *corev1.Pod) bool {
	neverBound := Recalled(pod) && pod.Spec.NodeName == "" && NodeOf(pod) != ""
	return Enrolled(pod) && (neverBound || rejected(pod))
}

// rejected reports whether a kubelet has failed the pod without running it. Its reasons are many, and each
// admission handler may add more, so the words that it puts before all of them count too.
func rejected(pod *corev1.Pod) bool {
	status := pod.Status
	knownReason := status.Reason == "UnexpectedAdmissionError" || lackedRoom(pod)
	return status.Phase == corev1.PodFailed && (knownReason || strings.HasPrefix(status.Message, "Pod was rejected"))
}

func lackedRoom(pod *corev1.Pod) bool { return strings.HasPrefix(pod.Status.Reason, "OutOf") }

// noteRejections is the job's task, since only the job is sure to see such a pod before it is replaced.
func (m *Membership) noteRejections(pods []*corev1.Pod) {
	for _, pod := range pods {
		node := NodeOf(pod)
		if m.ticket.knowsRefusal(node, pod.CreationTimestamp) {
			continue
		}
		broken := rejected(pod) && !lackedRoom(pod)
		m.ticket.noteRefusal(v1alpha1.NodeRefusal{Node: node, At: pod.CreationTimestamp, Broken: broken})
		if rejected(pod) {
			status := pod.Status
			text := fmt.Sprintf("node %s refused pod %s (%s): %s", node, pod.Name, status.Reason, status.Message)
			m.ticket.Rejection = shortened(text)
		}
	}
}

func shortened(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), longestQuote)], "")
}

// allRun reports whether each wanted member that has a seat also has a running pod.
func (r *Roster) allRun() bool {
	running := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }
	for _, set := range r.Sets {
		for member := range set.Wanted.All() {
			expected := set.Needed.Has(member) || set.Seats[member] != ""
			if expected && !set.Deferred && !slices.ContainsFunc(set.Pods[member], running) {
				return false
			}
		}
	}
	return true
}

// lacksPods reports whether a member that could have a pod has none.
func (r *Roster) lacksPods() bool {
	return slices.ContainsFunc(r.Sets, func(set *Set) bool {
		return !set.Deferred && len(set.Pods) < set.Wanted.Len()
	})
}
