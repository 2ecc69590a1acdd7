package follow

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// readyPatience bounds the wait for replicas, which may themselves be waiting for a job, such as a migration.
const readyPatience = 30 * time.Second

// Replicas watches the pods of the Deployments and their like that run beside the jobs, and tells of their troubles.
type Replicas struct {
	display *Display
	pods    cache.Store
	// refusals has the events about pods that could not be created.
	refusals cache.Store
	sets     []*replicated

	stop     context.CancelFunc
	watching sync.WaitGroup
	// settled is closed when there is nothing more to wait for.
	settled chan struct{}
}

// WatchReplicas watches all namespaces until Stop is called.
func WatchReplicas(
	ctx context.Context,
	client kubernetes.Interface,
	display *Display,
	objects []*unstructured.Unstructured,
) *Replicas {
	onlyRefusals := func(options *metav1.ListOptions) { options.FieldSelector = "reason=FailedCreate" }
	events := coreinformers.NewFilteredEventInformer(client, metav1.NamespaceAll, 0, cache.Indexers{}, onlyRefusals)
	pods := coreinformers.NewPodInformer(client, metav1.NamespaceAll, 0, cache.Indexers{})
	r := &Replicas{display: display, pods: pods.GetStore(), refusals: events.GetStore(), settled: make(chan struct{})}
	for _, obj := range objects {
		// Of two objects with one name, the cluster has the last.
		r.sets = slices.DeleteFunc(r.sets, func(set *replicated) bool { return set.GetUID() == obj.GetUID() })
		r.sets = append(r.sets, &replicated{Unstructured: obj})
	}
	ctx, r.stop = context.WithCancel(ctx)
	go events.RunWithContext(ctx)
	go pods.RunWithContext(ctx)
	r.watching.Go(func() { r.watch(ctx) })
	return r
}

func (r *Replicas) watch(ctx context.Context) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	settle := sync.OnceFunc(func() { close(r.settled) })
	deadline := time.Now().Add(readyPatience)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		r.review(time.Now(), deadline)
		if !slices.ContainsFunc(r.sets, func(set *replicated) bool { return !set.settled }) {
			settle()
		}
	}
}

func (r *Replicas) review(now, deadline time.Time) {
	pods := contentOf[*corev1.Pod](r.pods)
	refusals := contentOf[*corev1.Event](r.refusals)
	for _, set := range r.sets {
		for _, news := range set.review(pods, refusals, now, deadline) {
			r.display.Notice("%s", news)
		}
	}
}

func contentOf[T metav1.Object](store cache.Store) (objects []T) {
	for _, obj := range store.List() {
		objects = append(objects, obj.(T))
	}
	slices.SortFunc(objects, func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

// AwaitReady returns when each object is ready, or the user has been told why it is not.
func (r *Replicas) AwaitReady(ctx context.Context) error {
	select {
	case <-r.settled:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stop must come before the nodes stop, since that ends every pod.
func (r *Replicas) Stop() {
	r.stop()
	r.watching.Wait()
}
