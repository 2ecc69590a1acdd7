package engine

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
)

// probe is a reconciler that writes nothing, so its engine needs no server.
type probe struct {
	watches []plan.Watch
	decide  func(plan.Snapshot)
}

func (*probe) Name() string { return "probe" }

func (p *probe) Watches() []plan.Watch { return append(p.watches, plan.Pods.Watch(nil)) }

func (p *probe) Decide(s plan.Snapshot) plan.Plan {
	p.decide(s)
	return plan.Plan{}
}

// rig is an engine whose pods have been listed.
type rig struct {
	*Engine
	probe  *probe
	now    time.Time
	woken  []string
	events []plan.Event
	panics []error
}

func start(decide func(plan.Snapshot), watches ...plan.Watch) *rig {
	r := &rig{probe: &probe{watches: watches, decide: decide}, now: time.Now()}
	r.Engine = New(Config{
		Reconcilers: []plan.Reconciler{r.probe},
		Now:         func() time.Time { return r.now },
		Spread:      InParallel,
		Wake:        func(task Task) { r.woken = append(r.woken, task.Key.Name) },
		Emit:        func(event plan.Event) { r.events = append(r.events, event) },
		Panicked:    func(err error) { r.panics = append(r.panics, err) },
	})
	_ = r.Feed(plan.Pods.Resource).Replace(nil, "1")
	return r
}

func (r *rig) pass(t *testing.T, name string) (time.Time, error) {
	return r.Pass(t.Context(), Task{Reconciler: r.probe, Key: plan.Key{Name: name}})
}

func (r *rig) watched(pod *corev1.Pod) { _ = r.Feed(plan.Pods.Resource).Update(pod) }

func podAt(name, version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: version}}
}

func ownKey(_ plan.View, pod *corev1.Pod) []plan.Key { return []plan.Key{plan.KeyOf(pod)} }

func TestAPanicFailsOnlyItsOwnPass(t *testing.T) {
	r := start(func(s plan.Snapshot) {
		if s.Key.Name == "bad" {
			panic("a bad job")
		}
	})
	next, err := r.pass(t, "bad")
	if err == nil || !strings.Contains(err.Error(), "a bad job") || next.IsZero() {
		t.Errorf("the pass ended with %v, to be repeated at %v", err, next)
	}
	// This would hang if the panic had left the view locked.
	r.watched(podAt("p", "2"))
	if _, err := r.pass(t, "good"); err != nil {
		t.Error(err)
	}
}

func TestASlowDecisionHoldsUpNothingAndSeesNoChange(t *testing.T) {
	byName := plan.Pods.IndexBy(func(*corev1.Pod) []string { return []string{"all"} })
	var r *rig
	seen := map[string]int{}
	r = start(func(s plan.Snapshot) {
		if s.Key.Name == "slow" {
			// A watch event and a whole other pass happen in the middle of this decision.
			r.watched(podAt("q", "3"))
			_, _ = r.pass(t, "quick")
		}
		seen[s.Key.Name] = len(plan.Pods.All(s.View)) + len(byName.Find(s.View, "all"))
	}, plan.Pods.Watch(nil, byName))
	r.watched(podAt("p", "2"))
	_, _ = r.pass(t, "slow")
	if seen["slow"] != 2 || seen["quick"] != 4 {
		t.Errorf("the decisions saw %v", seen)
	}
}

func TestAPanicInACallbackSparesOtherObjects(t *testing.T) {
	trip := func(pod *corev1.Pod) {
		if pod.Name == "bad" {
			panic("an odd pod")
		}
	}
	index := plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
		trip(pod)
		return nil
	})
	r := start(nil, plan.Pods.Watch(func(view plan.View, pod *corev1.Pod) []plan.Key {
		trip(pod)
		return ownKey(view, pod)
	}, index))
	r.watched(podAt("bad", "2"))
	r.watched(podAt("good", "3"))
	if len(r.panics) != 2 || !strings.Contains(r.panics[0].Error(), "Pod bad") || len(r.woken) != 1 {
		t.Errorf("panics: %v; woken: %v", r.panics, r.woken)
	}
}

func TestAnIndexThatNoWatchNamesFailsThePass(t *testing.T) {
	forgotten := plan.Pods.IndexBy(func(*corev1.Pod) []string { return nil })
	r := start(func(s plan.Snapshot) { forgotten.Find(s.View, "x") })
	if _, err := r.pass(t, "p"); err == nil || !strings.Contains(err.Error(), "no watch names the index") {
		t.Errorf("the pass ended with %v", err)
	}
}

func TestAnUnlistedResourceStopsOnlyTheDecisionsThatReadIt(t *testing.T) {
	r := start(func(s plan.Snapshot) {
		if plan.Pods.Get(s.View, s.Key).Name == "needy" {
			plan.Nodes.All(s.View)
		}
	}, plan.Nodes.Watch(nil), plan.Pods.Watch(ownKey))
	r.watched(podAt("needy", "2"))
	r.watched(podAt("plain", "3"))
	if _, err := r.pass(t, "plain"); err != nil {
		t.Error(err)
	}
	next, err := r.pass(t, "needy")
	if err == nil || next.IsZero() {
		t.Errorf("the pass ended with %v, to be repeated at %v", err, next)
	}
	if len(r.events) != 1 || r.events[0].About.GetName() != "needy" || !strings.Contains(r.events[0].Message, "nodes") {
		t.Errorf("events: %v", r.events)
	}
	r.woken = nil
	_ = r.Feed(plan.Nodes.Resource).Replace(nil, "4")
	if _, err := r.pass(t, "needy"); err != nil || len(r.woken) != 2 {
		t.Errorf("after the list, the pass ended with %v; woken: %v", err, r.woken)
	}
}

func TestADerivedValueIsWorkedOutOnceForEachVersion(t *testing.T) {
	var derived, seen []string
	all := plan.Pods.IndexBy(func(*corev1.Pod) []string { return []string{"all"} })
	versions := plan.Deriving(all, func(pod *corev1.Pod) string {
		derived = append(derived, pod.ResourceVersion)
		return pod.ResourceVersion
	})
	r := start(func(s plan.Snapshot) { seen = versions.Derived(s.View, "all") }, plan.Pods.Watch(nil, all))
	for _, pod := range []*corev1.Pod{podAt("p", "2"), podAt("q", "3"), podAt("p", "4")} {
		r.watched(pod)
		_, _ = r.pass(t, "p")
	}
	if strings.Join(derived, "") != "234" || strings.Join(seen, "") != "43" {
		t.Errorf("derived %v, and the last decision saw %v", derived, seen)
	}
}

func TestLagLastsUntilTheWatchShowsTheOldestWrite(t *testing.T) {
	r := start(nil)
	for _, version := range []string{"5", "9"} {
		r.absorb(new(plan.Pods.Update(podAt("p", version))), podAt("p", version))
		r.now = r.now.Add(time.Second)
	}
	for _, step := range []struct {
		watched string
		want    time.Duration
	}{{watched: "4", want: 2 * time.Second}, {watched: "5", want: 0}} {
		r.watched(podAt("p", step.watched))
		if got := r.Lag(plan.Pods.Resource); got != step.want {
			t.Errorf("at version %s the lag is %s, want %s", step.watched, got, step.want)
		}
	}
}
