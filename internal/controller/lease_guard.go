package controller

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// leaseDuration is how long other replicas wait after a renewal before they take over.
const leaseDuration = 15 * time.Second

var errLeaseLapsed = errors.New("the lease may have passed to another replica")

// leaseGuard stops a leader's requests once its lease may be another's. The election notices
// that too, but not before the workers run on, if the whole process has been paused.
// Late writes are harmless. A live read is not: it would mix a successor's work into a stale view.
type leaseGuard struct {
	now     func() time.Time
	renewed atomic.Pointer[time.Time]
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// wrapper shows client-go the transport below it, without which client-go cannot cancel a request that timed out.
type wrapper struct {
	roundTripper
	next http.RoundTripper
}

func (w wrapper) WrappedRoundTripper() http.RoundTripper { return w.next }

func wrap(next http.RoundTripper, send roundTripper) http.RoundTripper {
	return wrapper{roundTripper: send, next: next}
}

// noteRenewals wraps the transport of the election.
func (f *leaseGuard) noteRenewals(next http.RoundTripper) http.RoundTripper {
	return wrap(next, func(r *http.Request) (*http.Response, error) {
		sent := f.now()
		reply, err := next.RoundTrip(r)
		renewal := r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/apis/coordination.k8s.io/")
		if renewal && err == nil && reply.StatusCode < http.StatusMultipleChoices {
			f.renewed.Store(&sent)
		}
		return reply, err
	})
}

// protect wraps the transport of the engine. It checks again afterwards, since a pause can come in between.
func (f *leaseGuard) protect(next http.RoundTripper) http.RoundTripper {
	return wrap(next, func(r *http.Request) (*http.Response, error) {
		if !f.holds() {
			return nil, errLeaseLapsed
		}
		reply, err := next.RoundTrip(r)
		if err == nil && !f.holds() {
			return nil, errors.Join(errLeaseLapsed, reply.Body.Close())
		}
		return reply, err
	})
}

func (f *leaseGuard) holds() bool {
	renewed := f.renewed.Load()
	return renewed != nil && f.now().Sub(*renewed) < leaseDuration
}
