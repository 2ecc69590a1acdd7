package imagetest

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Interceptor sees a request before the registry does, which is next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Registry lasts as long as its test, unless it is closed.
type Registry struct {
	*httptest.Server
	// Host is what the names of its images begin with.
	Host string

	t           testing.TB
	interceptor atomic.Pointer[Interceptor]
}

// NewRegistry starts an empty registry.
func NewRegistry(t testing.TB) *Registry {
	r := &Registry{t: t}
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if intercept := r.interceptor.Load(); intercept != nil {
			(*intercept)(w, request, handler)
		} else {
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(r.Close)
	r.Host = r.Listener.Addr().String()
	return r
}

// Push stores an image or an index, and returns its full name.
func (r *Registry) Push(repositoryAndTag string, image remote.Taggable) string {
	ref, err := name.ParseReference(r.Host + "/" + repositoryAndTag)
	check(r.t, err)
	check(r.t, remote.Push(ref, image))
	return ref.String()
}

// Intercept replaces the interceptor of all further requests.
func (r *Registry) Intercept(interceptor Interceptor) { r.interceptor.Store(&interceptor) }

// RequirePassword refuses all further requests that lack the login.
func (r *Registry) RequirePassword(user, password string) {
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if givenUser, given, _ := request.BasicAuth(); givenUser == user && given == password {
			next.ServeHTTP(w, request)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
}

// DockerConfig returns what "docker login" stores.
func DockerConfig(host, user, password string) string {
	login := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, login)
}
