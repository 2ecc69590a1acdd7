package audit

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// checkGated checks that a Job with a gang policy is run as a gang. The other ways to ask for one prove nothing: a
// label can come and go, and Volcano may be there to take its pods.
func (j *jobLife) checkGated(m *member) {
	policy := ptr.Deref(j.Spec.Scheduling, batchv1.JobSchedulingConfiguration{}).SchedulingPolicy
	isGang := j.Spec.ManagedBy != nil && policy != nil && policy.Gang != nil
	if isGang && !gated(m.Pod) && !awaitsVolcano(m.Pod) {
		j.about(j.last, m.first)(WholeGangs, "pod %s of a Job with a gang policy was made without a gate", m.Name)
	}
}

// awaitsVolcano reports whether only Volcano's scheduler could start the pod.
func awaitsVolcano(pod *corev1.Pod) bool {
	return pod.Spec.SchedulerName == "volcano" && pod.Spec.NodeName == ""
}
