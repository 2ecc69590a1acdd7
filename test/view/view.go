// Package view gives tests of pure decisions the engine's own view of some objects.
package view

import (
	"strconv"
	"testing"
	"time"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

// Objects are by resource.
type Objects map[*plan.Resource][]plan.Object

// Of returns a view in which all watched resources are listed. It takes over the objects.
func Of(t testing.TB, watches []plan.Watch, objects Objects) plan.View {
	r := &recorder{watches: watches}
	e := engine.New(engine.Config{
		Reconcilers: []plan.Reconciler{r},
		Now:         time.Now,
		Wake:        func(engine.Task) {},
		Spread:      engine.InParallel,
		Panicked:    func(err error) { t.Error(err) },
	})
	for _, resource := range e.Resources() {
		var list []any
		for i, obj := range objects[resource] {
			obj.SetResourceVersion(strconv.Itoa(i + 1))
			list = append(list, obj)
		}
		if err := e.Feed(resource).Replace(list, strconv.Itoa(len(list)+1)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := e.Pass(t.Context(), engine.Task{Reconciler: r}); err != nil {
		t.Fatal(err)
	}
	return r.view
}

// recorder is a reconciler that keeps its snapshot.
type recorder struct {
	watches []plan.Watch
	view    plan.View
}

func (*recorder) Name() string { return "recorder" }

func (r *recorder) Watches() []plan.Watch { return r.watches }

func (r *recorder) Decide(s plan.Snapshot) plan.Plan {
	r.view = s.View
	return plan.Plan{}
}
