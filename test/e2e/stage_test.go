//go:build slow || release

package e2e

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/test/script"
)

// anHourAgo is a clock for a stage's kubelets. A pod that fails by it leaves no back-off to wait for.
func anHourAgo() time.Time { return time.Now().Add(-time.Hour) }

// observer is told of each change, as a stage is.
type observer func(resource *plan.Resource, obj plan.Object, deleted bool)

// observeAll returns once the existing objects are observed, and goes on with their changes until ctx ends.
func observeAll(ctx context.Context, api *restapi.API, resource *plan.Resource, observe observer) {
	handle := func(item any, deleted bool) {
		if tombstone, is := item.(cache.DeletedFinalStateUnknown); is {
			item = tombstone.Obj
		}
		observe(resource, item.(plan.Object), deleted)
	}
	client := api.Client(resource)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource.Plural, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    resource.New(),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { handle(obj, false) },
			UpdateFunc: func(_, obj any) { handle(obj, false) },
			DeleteFunc: func(obj any) { handle(obj, true) },
		},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
}

// repeatLine is eventually for a line of a script. It gives up at once on one that could never succeed.
func repeatLine(ctx context.Context, do func() error) error {
	var bad error
	err := eventually(ctx, func() error {
		err := do()
		if errors.Is(err, script.ErrBadLine) {
			bad = err
			return nil
		}
		return err
	})
	return errors.Join(bad, err)
}
