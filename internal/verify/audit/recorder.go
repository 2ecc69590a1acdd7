package audit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"

	"muster.dev/muster/internal/core/plan"
)

// Recorder watches an API server and keeps every write. It orders the writes of all
// resources by resourceVersion, so they must share one etcd, as on a local cluster.
type Recorder struct {
	sources map[*plan.Resource]*cache.ListWatch

	mu     sync.Mutex
	writes []*Write
	latest map[types.UID]*Write
	faults []Fault
	// creates and deletes have when the controller sent the request that made an object, and the first that deleted it.
	creates, deletes map[types.UID]time.Time
	// gap is set once a watch has lost writes.
	gap error
}

// Record starts a recorder that runs until ctx ends.
func Record(ctx context.Context, clientFor func(*plan.Resource) rest.Interface) (*Recorder, error) {
	r := &Recorder{
		sources: map[*plan.Resource]*cache.ListWatch{},
		latest:  map[types.UID]*Write{},
		creates: map[types.UID]time.Time{},
		deletes: map[types.UID]time.Time{},
	}
	for _, resource := range Resources {
		client := clientFor(resource)
		r.sources[resource] = cache.NewListWatchFromClient(
			client,
			resource.Plural,
			metav1.NamespaceAll,
			fields.Everything(),
		)
		objects, version, err := r.list(ctx, resource)
		if apierrors.IsNotFound(err) {
			delete(r.sources, resource)
			continue
		} else if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			r.add(resource, Listed, obj)
		}
		watcher, err := toolswatch.NewRetryWatcherWithContext(ctx, version, r.sources[resource])
		if err != nil {
			return nil, err
		}
		go r.follow(resource, watcher)
	}
	return r, nil
}

func (r *Recorder) list(
	ctx context.Context,
	resource *plan.Resource,
) (objects []plan.Object, version string, err error) {
	list, err := r.sources[resource].ListWithContext(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, "", fmt.Errorf("list %s for the audit: %w", resource.GroupResource(), err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(plan.Object))
		return nil
	})
	return objects, list.(metav1.ListInterface).GetResourceVersion(), err
}

func (r *Recorder) follow(resource *plan.Resource, watcher watch.Interface) {
	changes := map[watch.EventType]Change{watch.Added: Added, watch.Modified: Modified, watch.Deleted: Removed}
	for event := range watcher.ResultChan() {
		if change, is := changes[event.Type]; is {
			r.add(resource, change, event.Object.(plan.Object))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gap = fmt.Errorf("the audit's watch of %s ended, so its history is incomplete", resource.GroupResource())
}

func (r *Recorder) add(resource *plan.Resource, change Change, obj plan.Object) {
	obj.SetManagedFields(nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &Write{At: time.Now(), Change: change, Resource: resource, Object: obj}
	r.writes = append(r.writes, w)
	r.latest[obj.GetUID()] = w
}

func compareVersions(a, b string) int {
	order, _ := resourceversion.CompareResourceVersion(a, b)
	return order
}

func compareWrites(a, b *Write) int {
	return compareVersions(a.Object.GetResourceVersion(), b.Object.GetResourceVersion())
}

// writesSoFar returns all writes up to the moment of the call, and none of later ones: the
// watches are not equally late, and a history must have no hole.
func (r *Recorder) writesSoFar(ctx context.Context) ([]*Write, error) {
	var cut string
	for _, resource := range Resources {
		if r.sources[resource] == nil {
			continue
		}
		objects, version, err := r.list(ctx, resource)
		if err != nil {
			return nil, err
		}
		if cut == "" {
			cut = version
		}
		caughtUp := func(context.Context) (bool, error) { return r.hasSeen(resource, objects, version) }
		if err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, caughtUp); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	writes := those(r.writes, func(w *Write) bool { return compareVersions(w.Object.GetResourceVersion(), cut) <= 0 })
	slices.SortStableFunc(writes, compareWrites)
	return writes, nil
}

// hasSeen reports whether the watch has delivered all that led up to a list.
func (r *Recorder) hasSeen(resource *plan.Resource, objects []plan.Object, version string) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	listed := map[types.UID]bool{}
	for _, obj := range objects {
		listed[obj.GetUID()] = true
		w := r.latest[obj.GetUID()]
		if w == nil || compareVersions(w.Object.GetResourceVersion(), obj.GetResourceVersion()) < 0 {
			return false, r.gap
		}
	}
	for uid, w := range r.latest {
		if w.Resource == resource && w.Change != Removed && !listed[uid] &&
			compareVersions(w.Object.GetResourceVersion(), version) <= 0 {
			return false, r.gap
		}
	}
	return true, r.gap
}
