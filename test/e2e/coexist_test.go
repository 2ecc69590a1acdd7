//go:build slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster.dev/muster/internal/core/plan"
)

// upstreamVariable names a folder with the real CRDs of other projects, to use in place of stand-ins.
const upstreamVariable = "MUSTER_TEST_UPSTREAM_CRDS"

func TestInstallBesideOtherProjects(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	for _, r := range []*plan.Resource{
		plan.VolcanoJobs.Resource, plan.Queues.Resource, plan.Commands.Resource, plan.LoadTests.Resource,
	} {
		c.run(looseCRD(r), "kubectl apply --server-side -f -")
	}
	if dir := os.Getenv(upstreamVariable); dir != "" {
		c.run("", "kubectl replace -f "+dir)
	}
	const versions = "kubectl get crd jobs.batch.volcano.sh loadtests.e2etest.grpc.io " +
		"-o jsonpath={..generation}{..labels}"
	before := c.run("", versions)
	c.run(
		"",
		"muster install --defaults-file testdata/install/defaults.yaml --image "+testImage,
		"jobs.batch.volcano.sh is another project's",
		"^Muster does not run volcano-jobs: its CRD is not Muster's",
		"^Muster is set to run jobs.$",
	)
	c.run("", "kubectl delete crd podguards.muster.dev")
	c.createWithKubectl(`{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default},
		spec: {weight: 1}}`)

	shy := c.startReplica()
	c.submitWork("shared")
	c.run("", "muster wait plain-shared queued-shared --timeout 2m")
	c.run("", "kubectl get jobs.batch.volcano.sh/gang-shared loadtests/test-shared -o jsonpath=[{..status}]", `^\[\]$`)
	for _, cause := range []string{
		`"kind":"podguards","cause":"its CRD is absent"`,
		`"kind":"loadtests","cause":"its CRD is not Muster's`,
	} {
		if n := strings.Count(shy.log(), cause); n != 1 {
			t.Errorf("the log has %s %d times:\n%s", cause, n, shy.log())
		}
	}
	c.run("", "muster install", "podguards.muster.dev applied")
	c.await(shy.log, `(?s)CRDs have changed.*"Running"`)
	shy.Terminate()

	// One job that does not even decode must not stop the others.
	c.createWithKubectl(`{apiVersion: e2etest.grpc.io/v1, kind: LoadTest, metadata: {name: malformed},
		spec: {timeoutSeconds: soon}}`)
	c.run(
		"",
		"muster install --kinds jobs,volcano-jobs,loadtests",
		"^Muster is set to run volcano-jobs.$",
		"^Muster does not run podguards: it is not in --kinds",
	)
	c.run("", "muster install", "^Muster is set to run loadtests.$")
	c.startReplica()
	c.run("", "muster wait gang-shared test-shared --timeout 2m")
	c.until("", "muster why malformed", "timeoutSeconds")
	c.wantNoMissingRight()

	c.createWithKubectl(`{apiVersion: batch/v1, kind: Job,
		metadata: {name: astray, labels: {muster.dev/queue: default}}, spec: ` + plainJobSpec + `}`)
	c.createWithKubectl(`{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: fussy},
		spec: {tasks: [{name: a, replicas: 1, topologyPolicy: restricted,
		template: {spec: {containers: [{name: main, image: none, resources: {limits: {cpu: 1}}}]}}}]}}`)
	c.until(
		"",
		"muster doctor",
		"job/astray in default has the label muster.dev/queue but is not Muster's",
		`vcjob/fussy in default: spec.tasks\[0\].topologyPolicy`,
	)
	c.run("", "muster uninstall --yes --purge")
	if after := c.run("", versions); after != before {
		t.Errorf("the other projects' CRDs went from %s to %s", before, after)
	}
	c.until("", "kubectl get namespace muster-system", "not found")
	c.run(
		"",
		"kubectl apply --server-side --force-conflicts -k ../../deploy",
		"deployment.apps/muster-controller serverside-applied",
	)
}

func TestKustomizeGivesWhatManifestsPrints(t *testing.T) {
	t.Parallel()
	overlay := t.TempDir()
	base := must(filepath.Rel(must(filepath.EvalSymlinks(overlay))(t), must(filepath.Abs("../../deploy"))(t)))(t)
	kustomization := fmt.Appendf(nil, `resources: [%q, %q, %q, %q]
images: [{name: MUSTER_IMAGE, newName: example.com/muster-controller, newTag: test}]`, base, base+"/handover",
		base+"/podgroups", base+"/servicemonitor")
	check(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), kustomization, 0o600))
	kustomized := printedObjects(t, "", "kubectl", "kustomize", overlay)
	all := strings.Fields("muster manifests --handover --podgroups --service-monitor --image " + testImage)
	printed := printedObjects(t, "", all...)
	if diff := cmp.Diff(kustomized, printed); diff != "" {
		t.Error(diff)
	}
	for kinds, want := range map[string]bool{"jobs": false, "jobs,podgroups": true} {
		printed = printedObjects(t, "", "muster", "manifests", "--kinds", kinds, "--image", testImage)
		if _, got := printed["MutatingAdmissionPolicy/muster-podgroups"]; got != want {
			t.Errorf("with --kinds %s, the presence of the policy is %t", kinds, got)
		}
	}
}
