package jobs

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

func TestARunnerHasTheShieldOfItsGangOrOfAPod(t *testing.T) {
	for _, c := range []struct {
		kind, namespace, podValue string
		evictable                 bool
		want                      Shield
	}{
		{kind: "Job", evictable: true, podValue: "true", want: NoShield},
		{kind: "Job", evictable: true, podValue: "false", want: NotPreemptable},
		{kind: "Job", podValue: "true", want: NotPreemptable},
		{kind: "Job", namespace: metav1.NamespaceSystem, want: Exempt},
		{kind: "LoadTest", want: Exempt},
	} {
		owners := []metav1.OwnerReference{{Kind: c.kind, UID: "job", Controller: new(true)}}
		g := &v1alpha1.Gang{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, OwnerReferences: owners}}
		g.Spec.PodSets = []v1alpha1.PodSet{{Evictable: c.evictable}}
		g.Status.PlacedAt = &metav1.Time{}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}}
		pod.Annotations = map[string]string{gang.PreemptableKey: c.podValue}
		q := newQueue("a", nil)
		q.add(g, 0, &lists{})
		addPodShields([]*Queue{q}, []plan.Object{pod})
		if got := q.Runners[0].Shield; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAWaiterNeverEvictsIfItsClassSaysSo(t *testing.T) {
	classes := []*schedulingv1.PriorityClass{
		{ObjectMeta: metav1.ObjectMeta{Name: "meek"}, PreemptionPolicy: new(corev1.PreemptNever)},
		{ObjectMeta: metav1.ObjectMeta{Name: "bold"}},
	}
	for class, want := range map[string]bool{"meek": true, "bold": false} {
		if got := neverEvicts(&v1alpha1.Gang{Spec: v1alpha1.GangSpec{PriorityClassName: class}}, classes); got != want {
			t.Errorf("%s: got %v", class, got)
		}
	}
}
