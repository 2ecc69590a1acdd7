package model_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/model"
)

// The comparison with the real server cannot cover this, since it has no clock to set.
func TestASecondDeleteDoesNotEndTheGracePeriodInThePast(t *testing.T) {
	for _, c := range []struct{ after, asked, wantEnd, wantGrace int64 }{
		{after: 5, asked: 20, wantEnd: 20, wantGrace: 20},
		{after: 25, asked: 20, wantEnd: 25, wantGrace: 1},
		{after: 25, asked: 0, wantEnd: 25, wantGrace: 0},
		{after: 25, asked: 40, wantEnd: 30, wantGrace: 30},
	} {
		var now int64
		api := model.New(func() time.Time { return time.Unix(now, 0) }).As("test")
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a", Finalizers: []string{"example.com/a"}},
			Spec:       corev1.PodSpec{NodeName: "node"},
		}
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pod.Namespace}}
		if _, err := api.Create(t.Context(), plan.Namespaces.Ref(namespace), namespace); err != nil {
			t.Fatal(err)
		}
		if _, err := api.Create(t.Context(), plan.Pods.Ref(pod), pod); err != nil {
			t.Fatal(err)
		}
		if _, err := api.Delete(
			t.Context(),
			plan.Pods.Ref(pod),
			metav1.DeleteOptions{GracePeriodSeconds: new(int64(30))},
		); err != nil {
			t.Fatal(err)
		}
		now = c.after
		got, err := api.Delete(t.Context(), plan.Pods.Ref(pod), metav1.DeleteOptions{GracePeriodSeconds: &c.asked})
		if err != nil {
			t.Fatal(err)
		}
		end := got.GetDeletionTimestamp().Unix()
		grace := *got.GetDeletionGracePeriodSeconds()
		if end != c.wantEnd || grace != c.wantGrace {
			t.Errorf("%+v: the grace period is %d s and ends at %d", c, grace, end)
		}
	}
}
