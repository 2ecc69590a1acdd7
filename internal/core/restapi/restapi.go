// Package restapi connects the engine to a real API server.
package restapi

import (
	"context"
	"net/http"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/api/v1alpha1"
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
	clients  map[schema.GroupVersion]rest.Interface
	inFlight chan struct{}
	manager  string
}

// Scheme has the types that an API can read and write.
var Scheme = newScheme()

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		corev1.AddToScheme,
		batchv1.AddToScheme,
		policyv1.AddToScheme,
		networkingv1.AddToScheme,
		schedulingv1.AddToScheme,
		v1alpha1.AddToScheme,
		grpcv1.AddToScheme,
		volcano.AddToScheme,
		bus.AddToScheme,
		scheduling.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

// New returns an API that writes as the field manager of that name.
func New(config *rest.Config, manager string) (*API, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	api := &API{
		clients:  map[schema.GroupVersion]rest.Interface{},
		inFlight: make(chan struct{}, maxInFlight),
		manager:  manager,
	}
	codecs := serializer.NewCodecFactory(Scheme)
	custom := rest.CopyConfig(config)
	custom.NegotiatedSerializer = salvaging{NegotiatedSerializer: codecs.WithoutConversion()}
	custom.ContentType = runtime.ContentTypeJSON
	custom.APIPath = "/apis"
	for _, version := range Scheme.PrioritizedVersionsAllGroups() {
		// The kind only selects protobuf for built-in groups, and every group has this one.
		client, err := apiutil.RESTClientForGVK(
			version.WithKind("DeleteOptions"),
			false,
			false,
			config,
			codecs,
			httpClient,
		)
		if slices.ContainsFunc(plan.Custom, func(r *plan.Resource) bool { return r.GroupVersion() == version }) {
			custom.GroupVersion = &version
			client, err = rest.RESTClientForConfigAndClient(custom, httpClient)
		}
		if err != nil {
			return nil, err
		}
		api.clients[version] = client
	}
	return api, nil
}

// Client returns the REST client that serves a resource.
func (a *API) Client(resource *plan.Resource) rest.Interface {
	return a.clients[resource.GroupVersion()]
}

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
func (a *API) List(
	ctx context.Context,
	resource *plan.Resource,
	namespace, selector string,
) (objects []plan.Object, err error) {
	source := cache.NewFilteredListWatchFromClient(
		a.Client(resource),
		resource.Plural,
		namespace,
		func(o *metav1.ListOptions) { o.LabelSelector = selector },
	)
	err = pager.New(source.ListWithContext).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects = append(objects, item.(plan.Object))
		return nil
	})
	return objects, err
}

// List is API.List without a selector, for a resource whose Go type is known.
func List[T plan.Object](
	ctx context.Context,
	api *API,
	resource plan.Typed[T],
	namespace string,
) (typed []T, err error) {
	objects, err := api.List(ctx, resource.Resource, namespace, "")
	for _, obj := range objects {
		typed = append(typed, obj.(T))
	}
	return typed, err
}

// Create implements engine.API.
func (a *API) Create(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error) {
	return a.send(ctx, a.collection(http.MethodPost, ref).Body(obj))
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
