// Package restapi connects the engine to a real API server.
package restapi

import (
	"context"
	"net/http"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
)

const (
	// maxInFlight bounds the requests of all passes together, in place of a rate limit.
	maxInFlight    = 64
	requestTimeout = 30 * time.Second
)

// API implements engine.API on REST clients. The typed clients would not do: they
// drop the reply to a delete, which the view needs.
type API struct {
	clients  *clients
	inFlight chan struct{}
	manager  string
}

// New returns an API that writes as the field manager of that name.
func New(config *rest.Config, manager string) (*API, error) {
	clients, err := newClients(config)
	if err != nil {
		return nil, err
	}
	return &API{clients: clients, inFlight: make(chan struct{}, maxInFlight), manager: manager}, nil
}

// Client returns the REST client that serves a resource.
func (a *API) Client(resource *plan.Resource) rest.Interface { return a.clients.of(resource) }

func (a *API) collection(method string, ref plan.Ref) *rest.Request {
	request := a.Client(ref.Resource).Verb(method).
		NamespaceIfScoped(ref.Namespace, ref.Namespace != "").Resource(ref.Resource.Plural)
	if method != http.MethodGet && method != http.MethodDelete {
		request.Param("fieldManager", a.manager)
	}
	return request
}

func (a *API) item(method string, ref plan.Ref, part engine.Subresource) *rest.Request {
	request := a.collection(method, ref).Name(ref.Name)
	if part != engine.Whole {
		request.SubResource(string(part))
	}
	return request
}

// send returns nil for a reply that is only a Status.
func (a *API) send(ctx context.Context, request *rest.Request) (plan.Object, error) {
	a.inFlight <- struct{}{}
	defer func() { <-a.inFlight }()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	reply, err := result.Get()
	obj, _ := reply.(plan.Object)
	return obj, err
}

// Get implements engine.API.
func (a *API) Get(ctx context.Context, ref plan.Ref) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodGet, ref, engine.Whole))
}

// List reads a namespace's objects in pages. The namespace and the label selector may be empty.
func (a *API) List(ctx context.Context, resource *plan.Resource, namespace, selector string) ([]plan.Object, error) {
	withSelector := func(options *metav1.ListOptions) { options.LabelSelector = selector }
	source := cache.NewFilteredListWatchFromClient(a.Client(resource), resource.Plural, namespace, withSelector)
	var objects []plan.Object
	err := pager.New(source.ListWithContext).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects = append(objects, item.(plan.Object))
		return nil
	})
	return objects, err
}

// List is API.List without a selector, for a resource whose Go type is known.
func List[T plan.Object](ctx context.Context, api *API, resource plan.Typed[T], namespace string) ([]T, error) {
	objects, err := api.List(ctx, resource.Resource, namespace, "")
	var typed []T
	for _, obj := range objects {
		typed = append(typed, obj.(T))
	}
	return typed, err
}

// Create implements engine.API.
func (a *API) Create(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error) {
	return a.send(ctx, a.collection(http.MethodPost, ref).Body(obj))
}

// DryRun implements engine.API.
func (a *API) DryRun(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error) {
	return a.send(ctx, a.collection(http.MethodPost, ref).Param("dryRun", metav1.DryRunAll).Body(obj))
}

// Update implements engine.API.
func (a *API) Update(ctx context.Context, ref plan.Ref, part engine.Subresource, obj plan.Object) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodPut, ref, part).Body(obj))
}

// Patch implements engine.API.
func (a *API) Patch(
	ctx context.Context,
	ref plan.Ref,
	part engine.Subresource,
	patchType types.PatchType,
	body []byte,
) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodPatch, ref, part).SetHeader("Content-Type", string(patchType)).Body(body))
}

// Delete implements engine.API.
func (a *API) Delete(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodDelete, ref, engine.Whole).Body(&options))
}

// Evict implements engine.API.
func (a *API) Evict(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
		DeleteOptions: &options,
	}
	// A budget says no with 429 and Retry-After. The engine should hear that now, not after ten resends.
	_, err := a.send(ctx, a.item(http.MethodPost, ref, "eviction").MaxRetries(0).Body(eviction))
	return err
}
