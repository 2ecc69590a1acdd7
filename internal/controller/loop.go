package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/schedule/admission"
)

const (
	workers        = 16
	resyncInterval = 15 * time.Minute
)

// loop feeds an engine from watches and runs its passes from a queue.
type loop struct {
	engine *engine.Engine
	queue  workqueue.TypedDelayingInterface[engine.Task]
	log    logr.Logger
	// meter is nil if the cluster has no gangs.
	meter   *meter
	sharing sharingReport
}

// runLoop runs the reconcilers on a new engine until ctx ends.
func runLoop(ctx context.Context, api *restapi.API, reconcilers []plan.Reconciler, log logr.Logger) {
	queue := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[engine.Task]{Name: "muster"})
	l := &loop{log: log, queue: queue}
	if slices.Contains(reconcilers, plan.Reconciler(admission.Admission{})) {
		l.meter = newMeter()
		reconcilers = append(reconcilers, l.meter)
	}
	for i, reconciler := range reconcilers {
		reconcilers[i] = &paced{Reconciler: reconciler}
	}
	// Passes that are under way when ctx ends still emit events, so the recorder has to outlast them.
	emit, stopEvents := startEvents(api, log)
	defer stopEvents()
	l.engine = engine.New(engine.Config{
		API:         api,
		Reconcilers: reconcilers,
		Leader:      string(uuid.NewUUID()),
		Now:         time.Now,
		Wake:        queue.Add,
		Spread:      engine.InParallel,
		Emit:        emit,
		Observe:     countEffect,
		Panicked: func(err error) {
			callbackPanics.Inc()
			log.Error(err, "An object may go unnoticed")
		},
	})
	l.run(ctx, api)
}

func (l *loop) run(ctx context.Context, api *restapi.API) {
	var group sync.WaitGroup
	defer watchFailing.Reset()
	defer group.Wait()
	defer l.queue.ShutDown()
	var watches []*watcher
	for _, resource := range l.engine.Resources() {
		w := &watcher{api: api, resource: resource, engine: l.engine, log: l.log}
		watches = append(watches, w)
		group.Go(func() { w.run(ctx) })
	}
	awaitFirstLists(ctx, watches)
	if ctx.Err() != nil {
		return
	}
	l.log.Info("Running")
	state.Store(l)
	defer state.Store(nil)
	for range workers {
		group.Go(func() {
			for l.runNext(ctx) {
			}
		})
	}
	wait.UntilWithContext(ctx, func(context.Context) { l.engine.Resync() }, resyncInterval)
}

func (l *loop) runNext(ctx context.Context) bool {
	task, closed := l.queue.Get()
	if closed || ctx.Err() != nil {
		return false
	}
	start := time.Now()
	next, err := l.engine.Pass(ctx, task)
	countPass(task.Reconciler, time.Since(start), err)
	if err != nil && ctx.Err() == nil {
		l.logFailure(task, err)
	}
	if !next.IsZero() {
		l.queue.AddAfter(task, time.Until(next))
	}
	if rest := task.Reconciler.(*paced).rest(task.Key); rest > time.Millisecond {
		time.AfterFunc(rest, func() { l.queue.Done(task) })
	} else {
		l.queue.Done(task)
	}
	return true
}

func (l *loop) logFailure(task engine.Task, err error) {
	log := l.log.WithValues("kind", task.Reconciler.Name(), "key", task.Key)
	if failure, ok := errors.AsType[*engine.PassError](err); ok && failure.Outcome == plan.Conflicted {
		log.V(1).Info("Deciding again after a conflict", "cause", err.Error())
		return
	}
	log.Error(err, "Pass failed and will be repeated")
}
