package follow

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func deploymentNamed(name string) *replicated {
	set := &replicated{Unstructured: &unstructured.Unstructured{}}
	set.SetKind("Deployment")
	set.SetNamespace("default")
	set.SetName(name)
	return set
}

func replicaOf(owner string, ready corev1.ConditionStatus) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            owner + "-x",
			Namespace:       "default",
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: owner, Controller: new(true)}},
		},
		Status: corev1.PodStatus{
			Phase:      corev1.PodRunning,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, Message: "unready"}},
		},
	}
}

func TestACrashingDeploymentIsWaitedForThroughOneBackOff(t *testing.T) {
	set := deploymentNamed("api")
	pod := replicaOf("api-1", corev1.ConditionFalse)
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}}
	now := time.Unix(1000, 0)
	var news []string
	for restarts, settled := range []bool{false, false, true} {
		status := corev1.ContainerStatus{Name: "main", State: crashed, RestartCount: int32(restarts)}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
		news = append(news, set.review([]*corev1.Pod{pod}, nil, now, now.Add(readyPatience))...)
		if set.settled != settled {
			t.Errorf("after %d restarts, the wait has ended: %t", restarts, set.settled)
		}
	}
	want := []string{"Warning: Deployment api: pod api-1-x failed: container main ended with exit code 3"}
	if !slices.Equal(news, want) {
		t.Errorf("got %q, want %q", news, want)
	}
}

func TestJobsStartWithoutADeploymentThatIsNeverReady(t *testing.T) {
	set := deploymentNamed("api")
	pods := []*corev1.Pod{replicaOf("api-1", corev1.ConditionFalse), replicaOf("api-other-1", corev1.ConditionTrue)}
	deadline := time.Unix(1000, 0)
	if news := set.review(pods, nil, deadline.Add(-time.Second), deadline); len(news) > 0 || set.settled {
		t.Errorf("the wait has ended early, with %q", news)
	}
	want := []string{
		"Warning: Deployment api: 0/1 ready after 30s, and the jobs start without it (pod api-1-x: unready)",
	}
	if news := set.review(pods, nil, deadline.Add(time.Second), deadline); !slices.Equal(news, want) || !set.settled {
		t.Errorf("got %q, want %q", news, want)
	}
	if news := set.review(pods, nil, deadline.Add(time.Minute), deadline); len(news) > 0 {
		t.Errorf("it is told again: %q", news)
	}
}
