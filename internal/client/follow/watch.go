package follow

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

const (
	pollInterval    = 5 * time.Millisecond
	catchUpPatience = 2 * time.Second
)

// watchKey is one watch: of a kind of job, or of pods if kind is nil. Watches are by
// namespace, so that a user needs no rights beyond those of the jobs.
type watchKey struct {
	kind      *workload.Kind
	namespace string
}

// watch makes sure that a namespace's pods and its jobs of a kind are watched.
func (f *Follower) watch(ctx context.Context, kind *workload.Kind, namespace string) error {
	if key := (watchKey{namespace: namespace}); !f.watched[key] {
		f.watched[key] = true
		if err := f.watchPods(ctx, namespace); err != nil {
			return fmt.Errorf("watch the pods in %s: %w", namespace, err)
		}
	}
	if key := (watchKey{kind: kind, namespace: namespace}); !f.watched[key] {
		f.watched[key] = true
		if err := f.watchJobs(ctx, kind, namespace); err != nil {
			return fmt.Errorf("watch the jobs in %s: %w", namespace, err)
		}
	}
	return nil
}

func (f *Follower) watchPods(ctx context.Context, namespace string) error {
	informer := coreinformers.NewPodInformer(f.client.Typed, namespace, 0, cache.Indexers{})
	return start(ctx, informer, func(old, pod *corev1.Pod, deleted bool) {
		endedBefore := old != nil && old.UID == pod.UID && tracking.Ended(old)
		f.onPod(ctx, pod, tracking.Ended(pod) && !endedBefore, deleted)
	})
}

func (f *Follower) watchJobs(ctx context.Context, kind *workload.Kind, namespace string) error {
	resource := kind.GroupVersionResource()
	informer := dynamicinformer.NewFilteredDynamicInformer(f.client.Dynamic, resource, namespace, 0, nil, nil)
	return start(ctx, informer.Informer(), func(old, job *unstructured.Unstructured, deleted bool) {
		// After a broken watch, a job that was deleted and made again looks like an update.
		if old != nil && old.GetUID() != job.GetUID() {
			f.onJob(old, true)
		}
		f.onJob(job, deleted)
	})
}

// changeHandler gets a nil old for an object that is new.
type changeHandler[T metav1.Object] func(old, current T, deleted bool)

// start runs an informer until ctx ends. It returns when its list has been handled, or has failed.
func start[T metav1.Object](ctx context.Context, informer cache.SharedIndexInformer, handle changeHandler[T]) error {
	listing, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { fail(err) }); err != nil {
		return err
	}
	var none T
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { handle(none, obj.(T), false) },
		UpdateFunc: func(old, obj any) { handle(old.(T), obj.(T), false) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			handle(obj.(T), obj.(T), true)
		},
	})
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	synced := func(context.Context) (bool, error) { return handler.HasSynced(), nil }
	if err := wait.PollUntilContextCancel(listing, pollInterval, true, synced); err != nil {
		return context.Cause(listing)
	}
	return nil
}

// catchUp waits briefly for the pod watch, which can be behind the one that showed a job's end.
func (f *Follower) catchUp(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, catchUpPatience, true, func(context.Context) (bool, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		return !slices.ContainsFunc(f.jobs, (*Job).podsLagBehind), nil
	})
}

func (j *Job) podsLagBehind() bool {
	return j.finished() && (len(j.pods) > 0 || j.endedPods < j.State.Succeeded+j.State.Failed)
}
