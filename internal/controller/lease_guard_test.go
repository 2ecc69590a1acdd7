package controller

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/transport"
)

func TestRequestsStopWhenTheLeaseMayBeAnothers(t *testing.T) {
	now := time.Now()
	pause := time.Duration(0)
	status := http.StatusOK
	f := &leaseGuard{now: func() time.Time { return now }}
	server := roundTripper(func(*http.Request) (*http.Response, error) {
		now = now.Add(pause)
		return &http.Response{StatusCode: status, Body: http.NoBody}, nil
	})
	send := func(transport http.RoundTripper, method, path string) error {
		reply, err := transport.RoundTrip(httptest.NewRequest(method, path, nil))
		if err == nil {
			err = reply.Body.Close()
		}
		return err
	}
	const lease = "/apis/coordination.k8s.io/v1/namespaces/a/leases/b"
	want := func(situation string, fenced bool) {
		t.Helper()
		if err := send(f.protect(server), http.MethodGet, "/api/v1/pods"); errors.Is(err, errLeaseLapsed) != fenced {
			t.Errorf("%s, a read gets %v", situation, err)
		}
	}
	_ = send(f.noteRenewals(server), http.MethodGet, lease)
	_ = send(f.noteRenewals(server), http.MethodPost, "/api/v1/namespaces/a/events")
	want("before the lease is won", true)
	_ = send(f.noteRenewals(server), http.MethodPut, lease)
	want("after a renewal", false)
	pause = leaseDuration
	want("with a pause during the request", true)
	pause = 0
	status = http.StatusConflict
	_ = send(f.noteRenewals(server), http.MethodPut, lease)
	want("after a refused renewal", true)
}

type canceller interface{ CancelRequest(*http.Request) }

type countsCancels struct {
	http.RoundTripper
	cancels int
}

func (c *countsCancels) CancelRequest(*http.Request) { c.cancels++ }

// An HTTP client does this when its timeout expires. Where it gets no further, client-go logs a warning.
func TestACancelPassesTheLeaseGuard(t *testing.T) {
	f := &leaseGuard{now: time.Now}
	for name, guard := range map[string]transport.WrapperFunc{"election": f.noteRenewals, "engine": f.protect} {
		below := &countsCancels{}
		above := transport.NewUserAgentRoundTripper("test", guard(below))
		above.(canceller).CancelRequest(httptest.NewRequest(http.MethodGet, "/", nil))
		if below.cancels != 1 {
			t.Errorf("the transport of the %s got %d cancels", name, below.cancels)
		}
	}
}
