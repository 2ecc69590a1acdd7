package image

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	registryname "github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
)

// answerPatience is how long a registry may stay silent, before its answer or in the middle of it.
const answerPatience = time.Minute

// registry is the source of one image in a registry.
type registry struct {
	name reference.Named
	ref  registryname.Reference
	// fromSecrets are tried before the user's own credentials.
	fromSecrets []login
	// unusable names the Secrets that have no credentials for the image.
	unusable []string
	// puller has the credentials that the registry has accepted.
	puller *remote.Puller
}

func newRegistry(name reference.Named, pullSecrets []corev1.Secret) (*registry, error) {
	var options []registryname.Option
	if isLoopback(reference.Domain(name)) {
		options = append(options, registryname.Insecure)
	}
	ref, err := registryname.ParseReference(name.String(), options...)
	if err != nil {
		return nil, err
	}
	r := &registry{name: name, ref: ref}
	for _, secret := range pullSecrets {
		if err := r.addLogins(secret); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *registry) requestAs(credentials authn.Authenticator, request func() error) error {
	puller, err := remote.NewPuller(
		remote.WithAuth(credentials),
		remote.WithTransport(registryTransport),
		remote.WithUserAgent("muster"),
		remote.WithRetryBackoff(remote.Backoff{Duration: firstRetryDelay, Factor: 2, Steps: 3}),
	)
	if err != nil {
		return err
	}
	r.puller = puller
	return request()
}

// currentDigest uses a HEAD request, which registries do not count against their limits on pulls.
func (r *registry) currentDigest(ctx context.Context) (string, error) {
	var digest string
	err := r.authenticate(ctx, func() error {
		head, err := r.puller.Head(ctx, r.ref)
		if err == nil {
			digest = head.Digest.String()
		}
		return err
	})
	return digest, err
}

// resolve returns the manifest or index that the name stands for, with its content.
func (r *registry) resolve(ctx context.Context) (v1.Descriptor, error) {
	var top v1.Descriptor
	err := r.authenticate(ctx, func() error {
		found, err := r.puller.Get(ctx, r.ref)
		if err == nil {
			top = found.Descriptor
			top.Data = found.Manifest
		}
		return err
	})
	return top, err
}

func (r *registry) manifest(ctx context.Context, digest v1.Hash) ([]byte, error) {
	found, err := r.puller.Get(ctx, r.ref.Context().Digest(digest.String()))
	if err != nil {
		return nil, err
	}
	return found.Manifest, nil
}

// blob returns a reader that fails at its end unless the content has that digest.
func (r *registry) blob(ctx context.Context, digest v1.Hash) (io.ReadCloser, error) {
	layer, err := r.puller.Layer(ctx, r.ref.Context().Digest(digest.String()))
	if err != nil {
		return nil, err
	}
	return layer.Compressed()
}

var registryTransport = httpsUnlessLoopback{next: impatientTransport()}

func impatientTransport() http.RoundTripper {
	transport := remote.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	transport.ResponseHeaderTimeout = answerPatience
	return transport
}

var errPlainHTTP = errors.New("plain HTTP is only for registries on loopback")

// httpsUnlessLoopback sees redirects and requests for tokens too. By itself, the library would fall back to
// plain HTTP for any private address.
type httpsUnlessLoopback struct{ next http.RoundTripper }

func (t httpsUnlessLoopback) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !isLoopback(request.URL.Host) {
		return nil, errPlainHTTP
	}
	return t.next.RoundTrip(request)
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
