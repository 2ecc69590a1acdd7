// Package view puts listed objects into the engine's own view, so that a command can ask what the controller would.
package view

import (
	"context"
	"errors"
	"time"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

// Objects are by resource.
type Objects map[*plan.Resource][]plan.Object

// Of returns a view in which all watched resources are listed. It takes over the objects.
func Of(ctx context.Context, watches []plan.Watch, objects Objects) (plan.View, error) {
	r := &recorder{watches: watches}
	var errs []error
	e := engine.New(engine.Config{
		Reconcilers: []plan.Reconciler{r},
		Now:         time.Now,
		Wake:        func(engine.Task) {},
		Spread:      engine.InParallel,
		Panicked:    func(err error) { errs = append(errs, err) },
	})
	for _, resource := range e.Resources() {
		var list []any
		for _, obj := range objects[resource] {
			list = append(list, obj)
		}
		errs = append(errs, e.Feed(resource).Replace(list, "1"))
	}
	_, err := e.Pass(ctx, engine.Task{Reconciler: r})
	return r.view, errors.Join(append(errs, err)...)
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
