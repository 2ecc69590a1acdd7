package follow

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAFailureGetsTheReasonThatComesAfterItsExitCode(t *testing.T) {
	job := newRun("Queued").jobs[0]
	exited := &corev1.Pod{Status: corev1.PodStatus{
		Phase: corev1.PodRunning,
		ContainerStatuses: []corev1.ContainerStatus{
			{Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 143}}},
		},
	}}
	exited.Name = "slow"
	job.observePod(exited, false, false)
	failed := exited.DeepCopy()
	failed.Status.Phase = corev1.PodFailed
	failed.Status.Message = "too late"
	if news := job.observePod(failed, true, false); news != "" {
		t.Errorf("the failure is told again: %s", news)
	}
	const want = "pod slow failed: container main ended with exit code 143 (too late)"
	if len(job.failures) != 1 || job.failures[0].String() != want {
		t.Errorf("got %v, want %q", job.failures, want)
	}
}
