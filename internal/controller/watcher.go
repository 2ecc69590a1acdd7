package controller

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
)

const (
	// failingListPatience lets a passing error delay the start, so that jobs are not told of it.
	failingListPatience = 3 * time.Second
	// slowListPatience is for a list that neither ends nor fails.
	slowListPatience = time.Minute
	// needInterval is how often a watch that has been put off is considered.
	needInterval = 3 * time.Second
)

// watcher fills the engine's feed of one resource.
type watcher struct {
	api      *restapi.API
	resource *plan.Resource
	engine   *engine.Engine
	log      logr.Logger
	failing  atomic.Bool
}

// awaitNeed returns at once for most resources, and otherwise when the resource is needed or ctx ends.
func (w *watcher) awaitNeed(ctx context.Context) {
	need := w.resource.Awaits
	if need == nil {
		return
	}
	_ = wait.PollUntilContextCancel(ctx, needInterval, false, func(context.Context) (bool, error) {
		return w.engine.Listed(need.Resource) && slices.ContainsFunc(w.engine.All(need.Resource), need.Test), nil
	})
}

func (w *watcher) run(ctx context.Context) {
	w.awaitNeed(ctx)
	narrow := func(options *metav1.ListOptions) {
		options.LabelSelector = w.resource.LabelSelector
		options.FieldSelector = w.resource.FieldSelector
	}
	client := w.api.Client(w.resource)
	source := cache.NewFilteredListWatchFromClient(client, w.resource.Plural, metav1.NamespaceAll, narrow)
	if w.resource.Optional {
		w.awaitServed(ctx, source)
	}
	consistent := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, engine.ConsistentRead(options))
			if err != nil {
				w.note(ctx, err)
			}
			return list, err
		},
		// A first streaming list is consistent, and a later one is no older than the view.
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			stream, err := source.WatchWithContext(ctx, options)
			// A streaming list that fails is followed by a plain one.
			if err == nil || options.SendInitialEvents == nil {
				w.note(ctx, err)
			}
			return stream, err
		},
	}
	options := cache.ReflectorOptions{
		Name: w.resource.GroupResource().String(),
		// The default, up to a minute, would leave every job blind for that long after a few broken watches.
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 5 * time.Second},
	}
	cache.NewReflectorWithOptions(consistent, w.resource.New(), w.engine.Feed(w.resource), options).RunWithContext(ctx)
}

// awaitServed returns once the cluster has the resource, or ctx has ended. Until then the resource counts as empty.
func (w *watcher) awaitServed(ctx context.Context, source *cache.ListWatch) {
	nothing := metav1.ListOptions{FieldSelector: "metadata.name=", ResourceVersion: "0"}
	for ctx.Err() == nil {
		_, err := source.ListWithContext(ctx, nothing)
		if err == nil {
			return
		}
		pause := retryPeriod
		if apierrors.IsNotFound(err) {
			pause = surveyInterval
			err = w.engine.Feed(w.resource).Replace(nil, "1")
		}
		w.note(ctx, err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// note records how the latest attempt to list or watch went.
func (w *watcher) note(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	name := w.resource.GroupResource().String()
	wasFailing := w.failing.Swap(err != nil)
	if err == nil {
		watchFailing.WithLabelValues(name).Set(0)
		return
	}
	watchFailing.WithLabelValues(name).Set(1)
	if !wasFailing {
		w.log.Error(err, "Cannot list or watch a resource, so the jobs that need it wait", "resource", name)
	}
}

// awaitFirstLists returns when every resource is listed, or when those that are not have had their chance.
func awaitFirstLists(ctx context.Context, watchers []*watcher) {
	start := time.Now()
	pending := func(w *watcher) bool {
		givenUp := w.failing.Load() && time.Since(start) > failingListPatience
		return w.resource.Awaits == nil && !givenUp && !w.engine.Listed(w.resource)
	}
	ready := func(context.Context) (bool, error) { return !slices.ContainsFunc(watchers, pending), nil }
	// The controller starts after a timeout too.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, slowListPatience, true, ready)
}
