package controller

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
)

// announcer makes one write that has an event.
type announcer struct{}

func (announcer) Name() string { return "announcer" }

func (announcer) Watches() []plan.Watch {
	return []plan.Watch{{Resource: plan.Pods.Resource, Always: []plan.Key{{Name: "a"}}}}
}

func (announcer) Decide(plan.Snapshot) (p plan.Plan) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}}
	p.Then(plan.Pods.Create(pod).Announcing(plan.Normal(pod, "Created", "")))
	return p
}

func reply(status int, body string) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// No real server can be made to answer at just this moment.
func TestAWriteThatIsAnsweredAsTheLoopStopsCanEmitItsEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		server := roundTripper(func(r *http.Request) (*http.Response, error) {
			switch {
			case r.URL.Query().Has("sendInitialEvents"):
				return reply(http.StatusBadRequest, "")
			case r.URL.Query().Has("watch"):
				<-r.Context().Done()
				return nil, r.Context().Err()
			case r.Method == http.MethodGet:
				return reply(
					http.StatusOK,
					`{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "1"}}`,
				)
			case strings.HasSuffix(r.URL.Path, "/events"):
				return reply(http.StatusCreated, `{"apiVersion": "v1", "kind": "Event"}`)
			default:
				stop()
				synctest.Wait()
				const pod = `{"apiVersion": "v1", "kind": "Pod",
					"metadata": {"namespace": "default", "name": "a", "resourceVersion": "2"}}`
				return reply(http.StatusCreated, pod)
			}
		})
		api, err := restapi.New(&rest.Config{Host: "127.0.0.1", Transport: server}, "test")
		if err != nil {
			t.Fatal(err)
		}
		log := funcr.NewJSON(func(line string) {
			if strings.Contains(line, `"error"`) {
				t.Errorf("the controller logged: %s", line)
			}
		}, funcr.Options{})
		runLoop(ctx, api, []plan.Reconciler{announcer{}}, log)
	})
}
