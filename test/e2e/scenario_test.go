package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/test/script"
	"muster.dev/muster/test/sim"
)

// TestBareServer shares one API server, with no controllers of its own, among the tests that need only that.
func TestBareServer(t *testing.T) {
	t.Parallel()
	server := startAPIServer(t)
	// This goes first, since the controller that it runs would take up the Jobs that the others leave.
	t.Run("small beside huge", func(t *testing.T) { testSmallBesideHuge(t, server) })
	t.Run("scenarios", func(t *testing.T) { testScenarios(t, server) })
	t.Run("proxy", func(t *testing.T) { testProxy(t, server) })
	t.Run("recorder", func(t *testing.T) { testRecorder(t, server) })
}

// testScenarios runs the simulator's named scenarios with the real server in place of the model.
func testScenarios(t *testing.T, server apiServer) {
	// They mostly wait for consistent lists, so they need no core each.
	var group sync.WaitGroup
	for i, scenario := range must(script.Load("../sim/testdata/*.txt"))(t) {
		group.Go(func() {
			t.Run(scenario.Name, func(t *testing.T) {
				backend := newRealBackend(t, server, fmt.Sprint("scenario-", i))
				world := sim.NewOn(t.Context(), backend, backend.namespace)
				world.Trace = t.Logf
				check(t, world.Play(scenario.Lines))
			})
		})
	}
	group.Wait()
}

// realBackend is one namespace of a real server. Nothing else writes there, so the
// difference between two lists is what the request between them did.
type realBackend struct {
	apiServer
	t         *testing.T
	namespace string
	reader    *restapi.API
	known     map[types.UID]*audit.Write
}

func newRealBackend(t *testing.T, server apiServer, namespace string) *realBackend {
	check(t, server.createNamespace(t.Context(), namespace))
	return &realBackend{
		apiServer: server,
		t:         t,
		namespace: namespace,
		reader:    must(restapi.New(server.Config, "reader"))(t),
	}
}

// Serves leaves out gangs, since their nodes and queues belong to no namespace.
func (*realBackend) Serves(r *plan.Resource) bool { return !r.IsCustom() }

func (b *realBackend) As(manager string) engine.API { return must(restapi.New(b.Config, manager))(b.t) }

func (b *realBackend) Changes() (changes []*audit.Write) {
	current, version := b.snapshot()
	for uid, w := range current {
		if old := b.known[uid]; old == nil {
			changes = append(changes, &audit.Write{Change: audit.Added, Resource: w.Resource, Object: w.Object})
		} else if old.Object.GetResourceVersion() != w.Object.GetResourceVersion() {
			changes = append(changes, &audit.Write{Change: audit.Modified, Resource: w.Resource, Object: w.Object})
		}
	}
	for uid, old := range b.known {
		if current[uid] == nil {
			last := old.Object.DeepCopyObject().(plan.Object)
			last.SetResourceVersion(version)
			changes = append(changes, &audit.Write{Change: audit.Removed, Resource: old.Resource, Object: last})
		}
	}
	slices.SortFunc(changes, func(x, y *audit.Write) int {
		order, err := resourceversion.CompareResourceVersion(
			x.Object.GetResourceVersion(),
			y.Object.GetResourceVersion(),
		)
		check(b.t, err)
		return order
	})
	b.known = current
	if slices.ContainsFunc(changes, func(w *audit.Write) bool { return w.Resource == plan.Quotas.Resource }) {
		b.awaitAdmission(b.t.Context())
	}
	return changes
}

func (b *realBackend) snapshot() (objects map[types.UID]*audit.Write, version string) {
	objects = map[types.UID]*audit.Write{}
	resources := []*plan.Resource{
		plan.Jobs.Resource,
		plan.Pods.Resource,
		plan.Quotas.Resource,
		plan.Namespaces.Resource,
	}
	for _, resource := range resources {
		request := b.reader.Client(resource).Get().Resource(resource.Plural)
		if resource == plan.Namespaces.Resource {
			request.Param("fieldSelector", "metadata.name="+b.namespace)
		} else {
			request.Namespace(b.namespace)
		}
		list := must(request.Do(b.t.Context()).Get())(b.t)
		version = cmp.Or(version, list.(metav1.ListInterface).GetResourceVersion())
		check(b.t, meta.EachListItem(list, func(item runtime.Object) error {
			obj := item.(plan.Object)
			obj.SetManagedFields(nil)
			objects[obj.GetUID()] = &audit.Write{Resource: resource, Object: obj}
			return nil
		}))
	}
	return objects, version
}

// awaitAdmission waits until quota admission, which reads from a cache, knows whether there is room.
func (b *realBackend) awaitAdmission(ctx context.Context) {
	full := false
	for _, w := range b.known {
		switch obj := w.Object.(type) {
		case *corev1.ResourceQuota:
			full = full || (obj.Status.Hard != nil && obj.Status.Used.Pods().Cmp(*obj.Status.Hard.Pods()) >= 0)
		case *corev1.Namespace:
			full = full || obj.DeletionTimestamp != nil
		}
	}
	check(b.t, eventually(ctx, func() error { return b.checkAdmission(ctx, b.namespace, full) }))
}

// checkAdmission fails unless admission refuses pods just if the namespace is full.
func (s apiServer) checkAdmission(ctx context.Context, namespace string, full bool) error {
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := s.client.CoreV1().Pods(namespace).Create(ctx, plainPod(namespace, "probe"), dryRun)
	if apierrors.IsForbidden(err) != full {
		return fmt.Errorf("full is %t, and a create gets: %w", full, err)
	}
	return nil
}

func plainPod(namespace, name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: "none"}},
		},
	}
}
