package tracking

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

func heldPod(changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", Generation: 1, Finalizers: []string{Finalizer}}}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func gate(pod *corev1.Pod) { pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: Gate}} }

func joinGroup(pod *corev1.Pod) {
	pod.Annotations = map[string]string{SchedulerAnnotation: VolcanoScheduler}
}

func release(pod *corev1.Pod) { pod.Finalizers = nil }

func remove(pod *corev1.Pod) {
	pod.DeletionTimestamp = new(metav1.NewTime(now))
	pod.Generation++
}

func succeed(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodSucceeded
	pod.Status.ObservedGeneration = pod.Generation
}

func TestOnlyAnEndBeforeTheDeleteIsThePodsOwn(t *testing.T) {
	if !EndedOnItsOwn(heldPod(succeed)) || !EndedOnItsOwn(heldPod(succeed, remove)) {
		t.Error("a pod that ended before any delete did not end on its own")
	}
	if EndedOnItsOwn(heldPod(remove, succeed)) || EndedOnItsOwn(heldPod()) {
		t.Error("a pod that a delete ended, or that still runs, ended on its own")
	}
}

func verbs(effects []plan.Effect) string {
	var list []plan.Verb
	for _, effect := range effects {
		list = append(list, effect.Verb)
	}
	return fmt.Sprint(list)
}

func TestAPodThatMustNotRunIsDeletedBeforeItIsReleased(t *testing.T) {
	for name, c := range map[string]struct {
		pod              *corev1.Pod
		abandon, dismiss string
	}{
		"running": {pod: heldPod(), abandon: "[patch]", dismiss: "[delete]"},
		"gated":   {pod: heldPod(gate), abandon: "[delete]", dismiss: "[delete]"},
		"grouped": {pod: heldPod(gate, joinGroup), abandon: "[patch]", dismiss: "[delete]"},
		"deleted": {pod: heldPod(gate, remove), abandon: "[patch]", dismiss: "[patch]"},
		"ended":   {pod: heldPod(succeed), abandon: "[patch]", dismiss: "[patch]"},
		"settled": {pod: heldPod(succeed, release), abandon: "[]", dismiss: "[]"},
	} {
		if got := verbs(Abandon(c.pod)); got != c.abandon {
			t.Errorf("abandoning a %s pod plans %s, want %s", name, got, c.abandon)
		}
		if got := verbs(Dismiss(c.pod)); got != c.dismiss {
			t.Errorf("dismissing a %s pod plans %s, want %s", name, got, c.dismiss)
		}
	}
}

func TestAnOrphanIsAPodThatNoJobWillRelease(t *testing.T) {
	controlledBy := func(resource *plan.Resource) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{NewOwner(resource).Reference(&metav1.ObjectMeta{})}
		}
	}
	job := controlledBy(plan.Jobs.Resource)
	other := controlledBy(plan.Nodes.Resource)
	orphans := &Orphans{Jobs: []*plan.Resource{plan.Jobs.Resource}}
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want bool
	}{
		"held, with no controller":     {pod: heldPod(), want: true},
		"held, of a job":               {pod: heldPod(job), want: false},
		"held, of another controller":  {pod: heldPod(other), want: true},
		"gated, with no controller":    {pod: heldPod(gate, release), want: true},
		"gated, in a PodGroup":         {pod: heldPod(gate, release, joinGroup), want: false},
		"gated, of another controller": {pod: heldPod(gate, release, other), want: false},
	} {
		if got := orphans.orphaned(c.pod); got != c.want {
			t.Errorf("%s: orphaned is %t, want %t", name, got, c.want)
		}
	}
}
