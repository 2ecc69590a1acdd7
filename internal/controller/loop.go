package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
)

const (
	workers        = 16
	resyncInterval = 15 * time.Minute
)

// loop feeds an engine from watches and runs its passes from a queue.
type loop struct {
	api    *restapi.API
	engine *engine.Engine
	queue  workqueue.TypedDelayingInterface[engine.Task]
	log    logr.Logger
}

// runLoop runs the kinds on a new engine until ctx ends.
func runLoop(ctx context.Context, api *restapi.API, kinds []plan.Reconciler, log logr.Logger) {
	for i, kind := range kinds {
		kinds[i] = &paced{Reconciler: kind}
	}
	l := &loop{
		api: api,
		log: log,
		queue: workqueue.NewTypedDelayingQueueWithConfig(
			workqueue.TypedDelayingQueueConfig[engine.Task]{Name: "muster"},
		),
	}
	l.engine = engine.New(engine.Config{
		API:         api,
		Reconcilers: kinds,
		Leader:      string(uuid.NewUUID()),
		Now:         time.Now,
		Wake:        l.queue.Add,
		Spread:      engine.InParallel,
		Emit:        startEvents(ctx, api),
		Observe:     countEffect,
	})
	l.run(ctx)
}

func (l *loop) run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	defer l.queue.ShutDown()
	for _, resource := range l.engine.Resources() {
		group.Go(func() { l.reflector(resource).RunWithContext(ctx) })
	}
	synced := func(context.Context) (bool, error) { return l.engine.Synced(), nil }
	if wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, synced) != nil {
		return
	}
	l.log.Info("Running")
	state.Store(l.engine)
	defer state.Store(nil)
	for range workers {
		group.Go(func() {
			for l.runNext(ctx) {
			}
		})
	}
	wait.UntilWithContext(ctx, func(context.Context) { l.engine.Resync() }, resyncInterval)
}

func (l *loop) reflector(resource *plan.Resource) *cache.Reflector {
	source := cache.NewFilteredListWatchFromClient(
		l.api.Client(resource),
		resource.Plural,
		metav1.NamespaceAll,
		func(options *metav1.ListOptions) {
			options.LabelSelector = resource.LabelSelector
		},
	)
	consistent := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return source.ListWithContext(ctx, engine.ConsistentRead(options))
		},
		// A first streaming list is consistent, and a later one is no older than the view.
		WatchFuncWithContext: source.WatchWithContext,
	}
	return cache.NewReflectorWithOptions(consistent, resource.New(), l.engine.Feed(resource), cache.ReflectorOptions{
		Name: resource.GroupResource().String(),
		// The default, up to a minute, would leave every job blind for that long after a few broken watches.
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 5 * time.Second},
	})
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
	if failure, ok := errors.AsType[*engine.PassError](err); ok && failure.Outcome == plan.Conflicted {
		l.log.V(1).
			Info("Deciding again after a conflict", "kind", task.Reconciler.Name(), "key", task.Key, "cause", err.Error())
		return
	}
	l.log.Error(err, "Pass failed and will be repeated", "kind", task.Reconciler.Name(), "key", task.Key)
}
