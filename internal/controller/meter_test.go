package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/test/view"
)

func TestTheMeterChargesForEachSeatAsLongAsItIsHeld(t *testing.T) {
	m := newMeter()
	at := func(second int) time.Time { return time.Unix(1e9+int64(second), 0) }
	// A gang without seats is gone.
	show := func(second int, name, queue, seats string) {
		g := &v1alpha1.Gang{}
		text := "{metadata: {name: " + name + "}, spec: {queue: " + queue + ", podSets: [{name: w}]}, " +
			"status: {podSets: [{name: w, requests: {cpu: 500m}, seats: {n1: '" + seats + "'}}]}}"
		if err := yaml.UnmarshalStrict([]byte(text), g); err != nil {
			t.Fatal(err)
		}
		objects := view.Objects{}
		if seats != "" {
			objects[plan.Gangs.Resource] = []plan.Object{g}
		}
		m.Decide(plan.Snapshot{View: view.Of(t, m.Watches(), objects), Key: plan.KeyOf(g), Now: at(second)})
	}
	show(0, "a", "day", "0-3")
	show(5, "b", "day", "0")
	show(7, "b", "day", "")
	show(10, "a", "day", "0-1")
	m.read(at(15))
	show(20, "a", "night", "0-1")
	if counters := m.read(at(23)); len(counters) != 2 {
		t.Errorf("there are %d counters", len(counters))
	}
	for queue, want := range map[string]float64{"day": 10*2 + 2*0.5 + 10*1, "night": 3} {
		if got := m.accounts[queue].seconds[corev1.ResourceCPU]; got != want {
			t.Errorf("%s has %v core-seconds, want %v", queue, got, want)
		}
	}
}
