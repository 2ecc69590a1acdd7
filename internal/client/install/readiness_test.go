package install

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/why"
)

// finishedRollout has one replica, which leads.
func finishedRollout() rollout {
	now := time.Unix(1000, 0)
	return rollout{
		deployment: &appsv1.Deployment{
			Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1},
		},
		pods: []corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"},
			Spec:       corev1.PodSpec{NodeName: "n"},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: "True"}}},
		}},
		lease: coordinationv1.LeaseSpec{
			HolderIdentity:       new("a_1"),
			RenewTime:            &metav1.MicroTime{Time: now},
			LeaseDurationSeconds: new(int32(15)),
		},
		now: now,
	}
}

func (r *rollout) stall(container corev1.ContainerStatus) {
	r.deployment.Status.ReadyReplicas = 0
	r.pods[0].Status = corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{container}}
}

func waiting(reason, message string) corev1.ContainerStatus {
	state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	return corev1.ContainerStatus{State: state}
}

func TestReadinessSaysWhatIsMissing(t *testing.T) {
	if got := finishedRollout().readiness(); !got.Ready || got.String() != "1 of 1 replicas are ready, and a leads" {
		t.Errorf("a finished rollout gives %#v", got)
	}
	const noLeader = "1 of 1 replicas are ready, but none holds the lease; " +
		"see 'kubectl -n muster-system logs deployment/muster-controller'"
	const stalled = "0 of 1 replicas are ready\n  pod a "
	for name, c := range map[string]struct {
		change func(*rollout)
		want   string
	}{
		"the status is of an older spec": {
			change: func(r *rollout) { r.deployment.Generation++ },
			want:   "Kubernetes has yet to act on the Deployment",
		},
		"an old replica leads": {
			change: func(r *rollout) { r.deployment.Status.UpdatedReplicas = 0 },
			want:   "1 of the old replicas must still be replaced",
		},
		"the holder is gone":   {change: func(r *rollout) { r.lease.HolderIdentity = new("b_1") }, want: noLeader},
		"the lease has lapsed": {change: func(r *rollout) { r.now = r.now.Add(time.Minute) }, want: noLeader},
		"the holder is stopping": {
			change: func(r *rollout) { r.pods[0].DeletionTimestamp = &metav1.Time{} },
			want:   noLeader,
		},
		"the image is missing": {
			change: func(r *rollout) { r.stall(waiting("ErrImagePull", "not found")) },
			want:   stalled + "waits in ErrImagePull: not found",
		},
		"the container crashes": {
			change: func(r *rollout) {
				container := waiting("CrashLoopBackOff", "back-off 10s")
				exit := corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", Message: "start\nunknown flag\n"}
				container.LastTerminationState.Terminated = &exit
				r.stall(container)
			},
			want: stalled + "exited with code 1 (Error): unknown flag",
		},
		"only an event says why": {
			change: func(r *rollout) {
				r.stall(waiting("ContainerCreating", ""))
				unmounted := why.Warning{Reason: "FailedMount", Message: "no map"}
				r.warnings = why.Warnings{"a": {{Reason: "FailedScheduling"}, unmounted}}
			},
			want: stalled + "is not ready on the node n, and its last warning is FailedMount: no map",
		},
	} {
		r := finishedRollout()
		c.change(&r)
		if got := r.readiness(); got.Ready || got.String() != c.want {
			t.Errorf("when %s, it gives %#v, and should say %q", name, got, c.want)
		}
	}
}
