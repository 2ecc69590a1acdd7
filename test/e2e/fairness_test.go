package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/controller"
	"muster.dev/muster/internal/kinds/batchjob"
)

// jam blocks the pod creates of the namespace "huge" for as long as the test lasts, past their own timeouts.
type jam struct {
	next      http.RoundTripper
	blocked   *atomic.Int32
	testEnded <-chan struct{}
}

func (j jam) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPost || r.URL.Path != "/api/v1/namespaces/huge/pods" {
		return j.next.RoundTrip(r)
	}
	j.blocked.Add(1)
	<-j.testEnded
	return nil, errors.New("the test is over")
}

// testSmallBesideHuge shows that a Job whose requests hang takes half of those in flight, and keeps no other Job
// waiting.
func testSmallBesideHuge(t *testing.T, server apiServer) {
	const half = 32
	var blocked atomic.Int32
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer running.Wait()
	defer stop()
	config := rest.CopyConfig(server.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return jam{next: next, blocked: &blocked, testEnded: ctx.Done()}
	})
	running.Go(func() {
		if err := controller.Run(ctx, config, controller.Options{MetricsAddress: "0"}, logr.Discard()); err != nil {
			t.Error(err)
		}
	})
	submit := func(name string, pods int32) {
		check(t, server.createNamespace(ctx, name))
		job := decode[batchv1.Job](t, `{metadata: {name: a}, spec: `+plainJobSpec+`}`)
		job.Spec.ManagedBy = new(batchjob.ManagedBy)
		job.Spec.Parallelism = &pods
		must(server.client.BatchV1().Jobs(name).Create(ctx, job, metav1.CreateOptions{}))(t)
	}
	wantJam := func() error {
		if n := blocked.Load(); n != half {
			return fmt.Errorf("the huge Job has %d creates in flight, want %d", n, half)
		}
		return nil
	}

	submit("huge", 1000)
	check(t, eventually(ctx, wantJam))
	submit("small", 3)
	check(t, eventually(ctx, func() error {
		if active := getNamed(t, server.client.BatchV1().Jobs("small").Get, "a").Status.Active; active != 3 {
			return fmt.Errorf("the small Job has %d active pods", active)
		}
		return nil
	}))
	check(t, wantJam())
}
