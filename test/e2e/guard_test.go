package e2e

import (
	"fmt"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
)

const guardSpec = `{selector: {matchLabels: {app: store}}, nodeSelector: {}, probe: {tcpSocket: {port: 80}}}`

type guarded struct {
	upCluster
	api *restapi.API
}

func (g guarded) createGuard(namespace, spec string) error {
	guard := decode[v1alpha1.PodGuard](g.t, `{metadata: {name: store, namespace: `+namespace+`}, spec: `+spec+`}`)
	_, err := g.api.Create(g.t.Context(), plan.PodGuards.Ref(guard), guard)
	return err
}

func (g guarded) guardADaemonSet(namespace, level string) {
	labels := `{pod-security.kubernetes.io/enforce: ` + level + `}`
	createFrom(g.t, g.client.CoreV1().Namespaces().Create, `{metadata: {name: `+namespace+`, labels: `+labels+`}}`)
	const daemonSet = `{metadata: {name: store}, spec: {selector: {matchLabels: {app: store}},
		template: {metadata: {labels: {app: store}}, spec: {containers: [{name: main, image: none}]}}}}`
	createFrom(g.t, g.client.AppsV1().DaemonSets(namespace).Create, daemonSet)
	check(g.t, g.createGuard(namespace, guardSpec))
}

func (g guarded) awaitStatus(namespace, text string) {
	g.t.Helper()
	ref := plan.Ref{Resource: plan.PodGuards.Resource, Key: plan.Key{Namespace: namespace, Name: "store"}}
	check(g.t, eventually(g.t.Context(), func() error {
		guard := must(g.api.Get(g.t.Context(), ref))(g.t)
		if status := fmt.Sprint(guard.(*v1alpha1.PodGuard).Status); !strings.Contains(status, text) {
			return fmt.Errorf("the status is %s", status)
		}
		return nil
	}))
}

func (g guarded) cordon(node string, unschedulable bool) {
	patch := fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, unschedulable)
	must(g.client.CoreV1().Nodes().Patch(g.t.Context(), node, types.MergePatchType, patch, metav1.PatchOptions{}))(g.t)
}

func (g guarded) evictGuard(node string) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "open", Name: "store-guard-" + node}}
	return g.client.PolicyV1().Evictions("open").Evict(g.t.Context(), eviction)
}

func TestAGuardHoldsASecondDrain(t *testing.T) {
	t.Parallel()
	up := startUp(t, "--simulate", "--nodes=3", "--audit")
	g := guarded{
		upCluster: up,
		api:       must(restapi.New(must(clientcmd.BuildConfigFromFlags("", up.kubeconfig))(t), "test"))(t),
	}
	const (
		selector = `selector: {matchLabels: {a: b}}`
		probe    = `probe: {tcpSocket: {port: 80}}`
	)
	for spec, want := range map[string]string{
		`{selector: {}, nodeSelector: {}, ` + probe + `}`:                       "the selector must not be empty",
		`{` + selector + `, nodeSelector: {}, probe: {}}`:                       "either httpGet or tcpSocket",
		`{` + selector + `, ` + probe + `}`:                                     "spec.nodeSelector: Required",
		`{` + selector + `, nodeSelector: {}, probe: {httpGet: {port: 99999}}}`: "spec.probe.httpGet.port",
	} {
		if err := g.createGuard("default", spec); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gets %v, want %q", spec, err, want)
		}
	}
	g.guardADaemonSet("open", "privileged")
	g.guardADaemonSet("strict", "baseline")
	g.awaitStatus("strict", "kubectl label --overwrite namespace strict pod-security.kubernetes.io/enforce=privileged")
	g.awaitStatus("open", "3 of 3 nodes have a Ready guard")

	g.cordon("node-1", true)
	check(t, eventually(t.Context(), func() error { return g.evictGuard("node-1") }))
	g.cordon("node-2", true)
	g.awaitStatus("open", "2 of 3 nodes have a Ready guard")
	if err := g.evictGuard("node-2"); !apierrors.IsTooManyRequests(err) {
		t.Fatalf("the second drain got %v", err)
	}
	g.cordon("node-1", false)
	check(t, eventually(t.Context(), func() error { return g.evictGuard("node-2") }))
	up.interrupt(0)
	up.awaitOutput("every promise")
}
