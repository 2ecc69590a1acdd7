package controller

import (
	"context"
	"net/http"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"muster.dev/muster/internal/engine"
	"muster.dev/muster/internal/plan"
)

const (
	// maxInFlight bounds the requests of all passes together, in place of a rate limit.
	maxInFlight    = 64
	requestTimeout = 30 * time.Second
)

// restAPI implements engine.API on REST clients. The typed clients would not do: they
// drop the reply to a delete, which the view needs.
type restAPI struct {
	clients  map[schema.GroupVersion]rest.Interface
	inFlight chan struct{}
}

func newRESTAPI(config *rest.Config, httpClient *http.Client) (*restAPI, error) {
	api := &restAPI{clients: map[schema.GroupVersion]rest.Interface{}, inFlight: make(chan struct{}, maxInFlight)}
	codecs := serializer.NewCodecFactory(Scheme)
	for _, version := range Scheme.PrioritizedVersionsAllGroups() {
		// The kind only selects protobuf for built-in groups, and every group has this one.
		client, err := apiutil.RESTClientForGVK(version.WithKind("DeleteOptions"), false, false, config, codecs, httpClient)
		if err != nil {
			return nil, err
		}
		api.clients[version] = client
	}
	return api, nil
}

func (a *restAPI) collection(method string, ref plan.Ref) *rest.Request {
	request := a.clients[ref.Resource.GroupVersion()].Verb(method).
		NamespaceIfScoped(ref.Namespace, ref.Namespace != "").Resource(ref.Resource.Plural)
	if method != http.MethodGet && method != http.MethodDelete {
		request.Param("fieldManager", engine.FieldManager)
	}
	return request
}

func (a *restAPI) item(method string, ref plan.Ref, part engine.Subresource) *rest.Request {
	request := a.collection(method, ref).Name(ref.Name)
	if part != engine.Whole {
		request.SubResource(string(part))
	}
	return request
}

// send returns nil for a reply that is only a Status.
func (a *restAPI) send(ctx context.Context, request *rest.Request) (plan.Object, error) {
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

func (a *restAPI) Get(ctx context.Context, ref plan.Ref) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodGet, ref, engine.Whole))
}

func (a *restAPI) Create(ctx context.Context, ref plan.Ref, obj plan.Object) (plan.Object, error) {
	return a.send(ctx, a.collection(http.MethodPost, ref).Body(obj))
}

func (a *restAPI) Update(ctx context.Context, ref plan.Ref, part engine.Subresource, obj plan.Object) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodPut, ref, part).Body(obj))
}

func (a *restAPI) Patch(ctx context.Context, ref plan.Ref, part engine.Subresource, patchType types.PatchType, body []byte) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodPatch, ref, part).SetHeader("Content-Type", string(patchType)).Body(body))
}

func (a *restAPI) Delete(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) (plan.Object, error) {
	return a.send(ctx, a.item(http.MethodDelete, ref, engine.Whole).Body(&options))
}

func (a *restAPI) Evict(ctx context.Context, ref plan.Ref, options metav1.DeleteOptions) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}, DeleteOptions: &options}
	// A budget says no with 429 and Retry-After. The engine should hear that now, not after ten resends.
	_, err := a.send(ctx, a.item(http.MethodPost, ref, "eviction").MaxRetries(0).Body(eviction))
	return err
}
