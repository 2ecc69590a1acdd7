package e2e

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/verify/audit"
	"muster.dev/muster/internal/verify/faults"
)

// testRecorder has a controller and then a user create and delete a pod of one name.
func testRecorder(t *testing.T, server apiServer) {
	const namespace = "recorder"
	type doings struct{ Created, Deleted bool }
	ctx := t.Context()
	check(t, server.createNamespace(ctx, namespace))
	recorder := must(audit.Record(ctx, must(restapi.New(server.Config, "audit"))(t).Client))(t)
	options := faults.Options{OnCreate: recorder.NoteCreate, OnDelete: recorder.NoteDelete}
	proxy := must(faults.Start(server.Config, options))(t)
	defer proxy.Stop()

	createAndDelete := func(base *rest.Config, contentType string) types.UID {
		config := rest.CopyConfig(base)
		config.ContentType = contentType
		pods := must(kubernetes.NewForConfig(config))(t).CoreV1().Pods(namespace)
		pod := must(pods.Create(ctx, plainPod(namespace, "reused"), metav1.CreateOptions{}))(t)
		check(t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
		return pod.UID
	}
	want := map[types.UID]doings{}
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		controllers := createAndDelete(proxy.Config, contentType)
		users := createAndDelete(server.Config, contentType)
		want[controllers] = doings{Created: true, Deleted: true}
		want[users] = doings{}
	}
	// A history is sure to have all writes that came before a pod which still exists.
	must(server.client.CoreV1().Pods(namespace).Create(ctx, plainPod(namespace, "last"), metav1.CreateOptions{}))(t)

	got := map[types.UID]doings{}
	for _, w := range must(recorder.History(ctx))(t).Writes {
		if w.Object.GetNamespace() == namespace && w.Object.GetName() == "reused" {
			before := got[w.Object.GetUID()]
			got[w.Object.GetUID()] = doings{Created: before.Created || !w.Sent.IsZero(), Deleted: w.ByController}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the history puts other writes down to the controller (-want +got):\n%s", diff)
	}
}
