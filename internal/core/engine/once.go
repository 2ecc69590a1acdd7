package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"muster.dev/muster/internal/core/plan"
)

// stepWidth is below the bound on requests in flight, so that one huge job cannot take every request.
const stepWidth = 32

// InParallel is the Config.Spread for a real server.
func InParallel(n int, run func(int)) {
	if n == 1 {
		run(0)
		return
	}
	workqueue.ParallelizeUntil(context.Background(), stepWidth, n, run)
}

// Once runs one pass of a reconciler that watches one resource, on a list of that, and returns what it tried to write.
func Once(ctx context.Context, api API, reconciler plan.Reconciler, list []plan.Object) ([]plan.Ref, error) {
	var mu sync.Mutex
	var targets []plan.Ref
	var panics []error
	e := New(Config{
		API:         api,
		Reconcilers: []plan.Reconciler{reconciler},
		Now:         time.Now,
		Wake:        func(Task) {},
		Spread:      InParallel,
		Emit:        func(plan.Event) {},
		Panicked:    func(err error) { panics = append(panics, err) },
		Observe: func(effect plan.Effect, _ plan.Outcome) {
			mu.Lock()
			defer mu.Unlock()
			targets = append(targets, effect.Target)
		},
	})
	e.view.update(e.Resources()[0], func(s *store) []change { return s.replace(list, "1") })
	_, err := e.Pass(ctx, Task{Reconciler: reconciler})
	return targets, errors.Join(append(panics, err)...)
}
