package restapi

import (
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/core/plan"
)

// clients makes a REST client for each API group when it is first needed, so this package lists no resource.
type clients struct {
	config *rest.Config
	http   *http.Client

	mu   sync.Mutex
	made map[schema.GroupVersion]rest.Interface
}

func newClients(config *rest.Config) (*clients, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &clients{config: rest.CopyConfig(config), http: httpClient, made: map[schema.GroupVersion]rest.Interface{}}
	// A bad address would fail for every group, so trying one here makes the later ones safe.
	_, err = c.build(plan.Pods.Resource)
	return c, err
}

func (c *clients) of(resource *plan.Resource) rest.Interface {
	c.mu.Lock()
	defer c.mu.Unlock()
	version := resource.GroupVersion()
	if c.made[version] == nil {
		client, err := c.build(resource)
		utilruntime.Must(err)
		c.made[version] = client
	}
	return c.made[version]
}

func (c *clients) build(resource *plan.Resource) (rest.Interface, error) {
	config := rest.CopyConfig(c.config)
	config.GroupVersion = new(resource.GroupVersion())
	config.APIPath = apiPath(resource)
	config.ContentType = runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = builtin.Codecs.WithoutConversion()
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	if resource.IsCustom() {
		scheme := runtime.NewScheme()
		if err := resource.AddToScheme(scheme); err != nil {
			return nil, err
		}
		codecs := serializer.NewCodecFactory(scheme).WithoutConversion()
		config.ContentType = runtime.ContentTypeJSON
		config.NegotiatedSerializer = salvaging{NegotiatedSerializer: codecs}
	}
	return rest.RESTClientForConfigAndClient(config, c.http)
}

func apiPath(resource *plan.Resource) string {
	if resource.Group == "" {
		return "/api"
	}
	return "/apis"
}
