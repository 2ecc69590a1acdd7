package follow

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/schedule/gang"
)

func TestAWaitForAnEvictionIsNoStall(t *testing.T) {
	for _, reason := range []string{"Evicting", "Evicted", "Preempted"} {
		if took, ended := newRun(reason, "NoRoom").wait(time.Hour); ended {
			t.Errorf("%s: the run gave up after %s", reason, took)
		}
	}
}

func TestEvictedPodsAreOnePieceOfNewsAndNoCrashLoop(t *testing.T) {
	job := newRun("Queued").jobs[0]
	var news string
	for i := range 8 {
		pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed}}
		pod.UID = types.UID(fmt.Sprint(i))
		pod.Status.Conditions = []corev1.PodCondition{
			{
				Type:    corev1.DisruptionTarget,
				Status:  corev1.ConditionTrue,
				Reason:  gang.DisruptionReason,
				Message: "evicted",
			},
		}
		news += job.observePod(pod, true, false)
	}
	if news != "evicted" || job.crashLooping() {
		t.Errorf("the news is %q, after %d crashes", news, job.crashes)
	}
}
