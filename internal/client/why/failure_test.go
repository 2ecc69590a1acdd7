package why

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/workload"
)

func TestTheCulpritIsThePodThatTheJobNames(t *testing.T) {
	failure := func(name string, stopped bool) *Failure {
		return &Failure{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, Stopped: stopped}
	}
	failures := []*Failure{
		failure("w-10", false),
		nil,
		failure("w-1", false),
		failure("w-2", false),
		failure("w-3", true),
	}
	for message, want := range map[string]string{
		"Pod default/w-10 failed the Job": "w-10",
		"pod w-1: exit code 1":            "w-1",
		"too many pods failed":            "w-2",
	} {
		if got := Culprit(workload.State{Message: message}, false, failures).Pod.Name; got != want {
			t.Errorf("%q blames %s, want %s", message, got, want)
		}
	}
	for i, seconds := range map[int]int64{0: 20, 2: 10, 3: 30} {
		failures[i].Exit.FinishedAt = metav1.Unix(seconds, 0)
	}
	if got := Culprit(workload.State{}, true, failures).Pod.Name; got != "w-1" {
		t.Errorf("a gang blames %s, which did not end first", got)
	}
}

func TestFailedIndexesBlameOnlyTheirOwnPods(t *testing.T) {
	state := batchjob.Definition.Job.State(decode[batchv1.Job](t,
		`{status: {failedIndexes: "0", conditions: [{type: FailureTarget, status: "True", reason: FailedIndexes}]}}`))
	var failures []*Failure
	for _, index := range []string{"0", "1"} {
		annotations := map[string]string{batchv1.JobCompletionIndexAnnotation: index}
		failures = append(failures, &Failure{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}})
	}
	if got := Culprit(state, false, failures); got != failures[0] {
		t.Errorf("it blames %+v", got)
	}
	if got := Culprit(state, false, failures[1:]); got != nil {
		t.Errorf("once the pod of the failed index is gone, it blames %+v", got)
	}
}
