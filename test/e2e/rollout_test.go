//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/client/submit"
)

// The Deployment's pods are real here, but simulated nodes run nothing in them.
func TestInstallRollsOutUnderTheLimitOfGKE(t *testing.T) {
	t.Parallel()
	c := startInstallation(t, likeGKE(t))
	c.refused("", "muster install --timeout 1s --image "+testImage, "--timeout needs --wait")
	c.run("", "muster install --image "+testImage, "^The controller is not ready yet: Kubernetes has yet to act")
	c.needsItsQuota()
	c.waitsForALeader()
	c.renewsInAFlowOfItsOwn()
	c.saysWhyARolloutIsStuck()
	c.keepsItsMemoryRequest()
	c.uninstallsAllThatItApplied()
}

func (c *installation) needsItsQuota() {
	c.run("", "kubectl -n muster-system delete resourcequota muster-critical-pods")
	c.startDeployments()
	installed := install.Cluster{Client: must(submit.NewClient(c.t.Context(), c.Config))(c.t)}
	readiness := func() string { return must(installed.Readiness(c.t.Context()))(c.t).String() }
	c.await(readiness, "^0 of 2 replicas are ready$", "^  a pod cannot be created: .*insufficient quota to match")
	c.run("", "kubectl -n muster-system get pods", "No resources found")
	c.run("", "muster install", "^resourcequota/muster-critical-pods applied$")
	c.await(readiness, "^2 of 2 replicas are ready")
}

func (c *installation) waitsForALeader() {
	c.until("", "muster install --wait --timeout 1s", "timed out after 1s, .* are ready, but none holds the lease")
	pod := c.run("", "kubectl -n muster-system get pods -o jsonpath={.items[0].metadata.name}")
	// A replica's identity starts with its host name, which in a pod is the pod's name.
	c.createWithKubectl(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease,
		metadata: {name: muster-controller, namespace: muster-system},
		spec: {holderIdentity: %s_1, leaseDurationSeconds: 600, renewTime: %q}}`,
		pod, time.Now().UTC().Format(metav1.RFC3339Micro)))
	c.run("", "muster install --wait", "^The controller is ready: 2 of 2 replicas are ready, and "+pod+" leads.$")
	c.run("", "muster doctor")
	c.run("", "kubectl -n muster-system delete lease muster-controller")
}

func (c *installation) renewsInAFlowOfItsOwn() {
	c.await(c.startReplica().metrics, leading)
	const dispatched = `^apiserver_flowcontrol_dispatched_requests_total` +
		`\{flow_schema="muster-leader-election",priority_level="leader-election"\} [1-9]`
	c.until("", "kubectl get --raw /metrics", dispatched)

	account := rest.CopyConfig(c.Config)
	account.Impersonate.UserName = install.User
	client := must(rest.HTTPClientFor(account))(c.t)
	const leases = "/apis/coordination.k8s.io/v1/namespaces/muster-system/leases"
	for request, schema := range map[string]string{
		"GET " + leases + "/muster-controller":       "muster-leader-election",
		"PUT " + leases + "/muster-controller":       "muster-leader-election",
		"POST " + leases:                             "muster-leader-election",
		"GET /api/v1/pods":                           "service-accounts",
		"POST /api/v1/namespaces/default/pods":       "service-accounts",
		"POST /api/v1/namespaces/muster-system/pods": "service-accounts",
	} {
		method, path, _ := strings.Cut(request, " ")
		reply, err := client.Do(must(http.NewRequestWithContext(c.t.Context(), method, account.Host+path, nil))(c.t))
		check(c.t, err)
		check(c.t, reply.Body.Close())
		want := getNamed(c.t, c.client.FlowcontrolV1().FlowSchemas().Get, schema).UID
		if got := reply.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID); got != string(want) {
			c.t.Errorf("%s is not in the FlowSchema %s", request, schema)
		}
	}
}

func (c *installation) saysWhyARolloutIsStuck() {
	c.run("", "kubectl cordon -l pool=workers")
	const upgrade = "muster install --wait --timeout 1s --image " + testImage + "-2"
	c.until("", upgrade, "2 of the old replicas must still be replaced$", `^  pod \S+ has no node: .*unschedulable`)
	if _, err := c.try("", upgrade); !strings.Contains(fmt.Sprint(err), "exit status 3") {
		c.t.Errorf("a timeout gives %v", err)
	}
}

func (c *installation) keepsItsMemoryRequest() {
	c.run("", "muster install --memory 300Mi")
	c.run("", "muster install --image "+testImage)
	c.run("", "kubectl -n muster-system get deployment -o jsonpath={..requests.memory}", "^300Mi$")
}

func (c *installation) uninstallsAllThatItApplied() {
	c.run(looseCRD(serviceMonitors), "kubectl create -f -")
	c.run("", "kubectl wait --for condition=Established crd/servicemonitors.monitoring.coreos.com")
	manifests := c.run("", "muster manifests --skip-crds --service-monitor --image "+testImage)
	c.run(manifests, "kubectl apply --server-side --force-conflicts -f -", "^servicemonitor.*/muster-metrics")
	c.run("", "muster uninstall --yes")
	c.run(manifests, "kubectl get --ignore-not-found -o name -f -", `\Anamespace/muster-system\n\z`)
}
