//go:build slow

package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The parts of pods, before and after the policy.
const (
	inGroup = "scheduling.k8s.io/group-name: g"
	taken   = "muster.dev/scheduler-name: volcano"
	seated  = "muster.dev/seat: a/w/0"
	traces  = seated + ", muster.dev/pinned-to: n1, muster.dev/pinned-at: t, " +
		"muster.dev/recalled: r, muster.dev/evicted-for: e, muster.dev/group-owner: o"
	heldByJob  = "finalizers: [muster.dev/tracking]"
	forVolcano = "schedulerName: volcano"
	forStock   = "schedulerName: default-scheduler"
	gatedStock = forStock + ", schedulingGates: [{name: muster.dev/gang}]"
	otherGate  = "{name: example.com/other}"
)

type podParts struct{ metadata, annotations, spec string }

func (p podParts) manifest(name string) string {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}, %s},
		spec: {restartPolicy: Never, containers: [{name: main, image: none}], %s}}`
	return fmt.Sprintf(pod, name, p.annotations, p.metadata, p.spec)
}

var policyCases = map[string]struct{ sent, want podParts }{
	"a plain pod": {sent: podParts{}, want: podParts{spec: forStock}},
	"a pod for another scheduler": {
		sent: podParts{annotations: inGroup, spec: "schedulerName: other"},
		want: podParts{annotations: inGroup, spec: "schedulerName: other"},
	},
	"a pod without a group": {sent: podParts{spec: forVolcano}, want: podParts{annotations: taken, spec: gatedStock}},
	"a pod with another gate": {
		sent: podParts{annotations: inGroup, spec: forVolcano + ", schedulingGates: [" + otherGate + "]"},
		want: podParts{
			annotations: inGroup + ", " + taken,
			spec:        forStock + ", schedulingGates: [" + otherGate + ", {name: muster.dev/gang}]",
		},
	},
	"a pod that names its node": {
		sent: podParts{spec: forVolcano + ", nodeName: node-1"},
		want: podParts{spec: forVolcano},
	},
	"a pod whose scheduler a webhook sets": {
		sent: podParts{metadata: "labels: {spark: driver}", annotations: inGroup},
		want: podParts{annotations: inGroup + ", " + taken, spec: gatedStock},
	},
	"a pod that a webhook gives back to Volcano": {
		sent: podParts{metadata: "labels: {spark: driver}", spec: forVolcano},
		want: podParts{annotations: taken, spec: gatedStock},
	},
	"a pod whose gates a webhook replaces": {
		sent: podParts{metadata: "labels: {spark: executor}", spec: forVolcano},
		want: podParts{
			annotations: taken,
			spec:        forStock + ", schedulingGates: [" + otherGate + ", {name: muster.dev/gang}]",
		},
	},
	"the pod of a Volcano Job": {
		sent: podParts{metadata: heldByJob, annotations: inGroup + ", " + seated, spec: gatedStock},
		want: podParts{annotations: inGroup + ", " + seated, spec: gatedStock},
	},
	"a launcher whose Job is Muster's": {
		sent: podParts{metadata: heldByJob, annotations: inGroup, spec: forVolcano},
		want: podParts{annotations: inGroup + ", " + taken, spec: gatedStock},
	},
	"the copy of a gated pod": {
		sent: podParts{annotations: taken, spec: gatedStock},
		want: podParts{annotations: taken, spec: gatedStock},
	},
	"the copy of a gated pod whose scheduler a webhook sets": {
		sent: podParts{metadata: "labels: {spark: driver}", annotations: taken, spec: gatedStock},
		want: podParts{annotations: taken, spec: gatedStock},
	},
	"the copy of a pinned pod": {
		sent: podParts{annotations: taken + ", " + traces},
		want: podParts{annotations: taken, spec: gatedStock},
	},
	"the copy of a pinned pod in an implicit group": {
		sent: podParts{annotations: "scheduling.k8s.io/group-name: podgroup-o, " + taken + ", " + traces},
		want: podParts{annotations: taken, spec: gatedStock},
	},
	"the copy of a bound pod": {
		sent: podParts{annotations: inGroup + ", " + taken + ", " + traces, spec: "nodeName: node-1"},
		want: podParts{annotations: inGroup, spec: forStock},
	},
}

// admits reports how the pod that the API server would store differs from want, in what the policy may change.
func (c *installation) admits(sent, want podParts) error {
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	pod := decode[corev1.Pod](c.t, sent.manifest("probe"))
	stored, err := c.client.CoreV1().Pods(metav1.NamespaceDefault).Create(c.t.Context(), pod, dryRun)
	if err != nil {
		return err
	}
	essence := func(pod *corev1.Pod) string {
		return fmt.Sprint(pod.Annotations, pod.Spec.SchedulerName, pod.Spec.SchedulingGates, pod.Status.Reason)
	}
	if diff := cmp.Diff(essence(decode[corev1.Pod](c.t, want.manifest("probe"))), essence(stored)); diff != "" {
		return fmt.Errorf("-want +got:\n%s", diff)
	}
	return nil
}

func (c *installation) untilAdmits(sent, want podParts) {
	c.t.Helper()
	check(c.t, eventually(c.t.Context(), func() error { return c.admits(sent, want) }))
}

var policyRuns = regexp.MustCompile(`mutating_admission_policy_check_total\{.*policy="muster-podgroups".*\} (\d+)`)

// wantOneRunOfThePolicy matters since each run costs the API server a round trip of the pod through JSON.
func (c *installation) wantOneRunOfThePolicy() {
	runs := func() int {
		request := c.client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain")
		metrics := must(request.DoRaw(c.t.Context()))(c.t)
		match := policyRuns.FindSubmatch(metrics)
		if match == nil {
			c.t.Fatalf("the API server has no metric that matches %s", policyRuns)
		}
		return must(strconv.Atoi(string(match[1])))(c.t)
	}
	usual := policyCases["a pod without a group"]
	before := runs()
	check(c.t, c.admits(usual.sent, usual.want))
	if got := runs() - before; got != 1 {
		c.t.Errorf("the policy ran %d times for one pod", got)
	}
}

// startWebhook patches the new pods whose label spark has a role.
func (c *installation) startWebhook(role, patch string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID:       review.Request.UID,
			Allowed:   true,
			PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch:     []byte(patch),
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	c.t.Cleanup(server.Close)
	const manifest = `{metadata: {name: %[1]s},
		webhooks: [{name: spark.example.com, admissionReviewVersions: [v1], sideEffects: None,
		objectSelector: {matchLabels: {spark: %[1]s}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}]}`
	config := decode[registrationv1.MutatingWebhookConfiguration](c.t, fmt.Sprintf(manifest, role))
	config.Webhooks[0].ClientConfig = registrationv1.WebhookClientConfig{
		URL:      &server.URL,
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
	webhooks := c.client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	must(webhooks.Create(c.t.Context(), config, metav1.CreateOptions{}))(c.t)
}
