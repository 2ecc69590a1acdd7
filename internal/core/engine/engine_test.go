package engine

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
)

type touchy struct{}

func (touchy) Name() string { return "touchy" }

func (touchy) Watches() []plan.Watch { return []plan.Watch{plan.Pods.Watch(nil)} }

func (touchy) Decide(s plan.Snapshot) plan.Plan {
	if s.Key.Name == "bad" {
		panic("a bad job")
	}
	return plan.Plan{}
}

func startTouchy(t *testing.T, now *time.Time) *Engine {
	e := New(
		Config{Reconcilers: []plan.Reconciler{touchy{}}, Now: func() time.Time { return *now }, Spread: InParallel},
	)
	if err := e.Feed(plan.Pods.Resource).Replace(nil, "1"); err != nil {
		t.Fatal(err)
	}
	return e
}

func podAt(version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p", UID: "p", ResourceVersion: version}}
}

func TestAPanicFailsOnlyItsOwnPass(t *testing.T) {
	e := startTouchy(t, new(time.Now()))
	if next, err := e.Pass(
		t.Context(),
		Task{Reconciler: touchy{}, Key: plan.Key{Name: "bad"}},
	); err == nil || !strings.Contains(err.Error(), "a bad job") ||
		next.IsZero() {
		t.Errorf("the pass ended with %v, to be repeated at %v", err, next)
	}
	// This would hang if the panic had left the view locked.
	_ = e.Feed(plan.Pods.Resource).Add(podAt("2"))
	if _, err := e.Pass(t.Context(), Task{Reconciler: touchy{}, Key: plan.Key{Name: "good"}}); err != nil {
		t.Error(err)
	}
}

func TestLagLastsUntilTheWatchShowsTheOldestWrite(t *testing.T) {
	now := time.Now()
	e := startTouchy(t, &now)
	for _, version := range []string{"5", "9"} {
		e.absorb(new(plan.Pods.Update(podAt(version))), podAt(version))
		now = now.Add(time.Second)
	}
	for _, step := range []struct {
		watched string
		want    time.Duration
	}{{"4", 2 * time.Second}, {"5", 0}} {
		_ = e.Feed(plan.Pods.Resource).Update(podAt(step.watched))
		if got := e.Lag(plan.Pods.Resource); got != step.want {
			t.Errorf("at version %s the lag is %s, want %s", step.watched, got, step.want)
		}
	}
}
