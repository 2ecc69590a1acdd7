//go:build slow

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"muster.dev/muster/internal/client/gating"
)

const volcanoBatchJob = `{apiVersion: batch/v1, kind: Job, metadata: {name: batch},
	spec: {managedBy: muster.dev/job-controller, backoffLimit: 0, template: {spec: {schedulerName: volcano,
	restartPolicy: Never, containers: [{name: main, image: none}]}}}}`

// The cluster goes from Muster to Volcano and back, as docs/from-volcano.md describes. No Volcano runs, so the pods
// that are left to it stay Pending.
func TestInstallAndMoveThePodsThatAskForVolcano(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	output := c.run("", "muster install --image "+testImage, "^Muster is set to run podgroups.$")
	if !strings.Contains(c.run("", "kubectl api-resources"), "MutatingAdmissionPolicy") {
		check(t, matchAll(output, []string{regexp.QuoteMeta(gating.Unsupported.Lack())}))
		c.servesVolcanoWithoutThePolicy()
		return
	}
	c.gatesThePodsThatAskForVolcano()
	c.leavesThePodsToVolcano()
	c.takesVolcanosPlace()
	c.uninstallsWithoutDeletingGuests()
}

// Kubernetes 1.34 and 1.35 are like this by default.
func TestWithoutAdmissionPoliciesAJobThatAsksForVolcanoRuns(t *testing.T) {
	t.Parallel()
	const off = "--runtime-config=admissionregistration.k8s.io/v1/mutatingadmissionpolicies=false," +
		"admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings=false"
	c := startInstallation(t, off, "--disable-admission-plugins=MutatingAdmissionPolicy")
	c.run("", "muster install --image "+testImage, regexp.QuoteMeta(gating.Unsupported.Lack()))
	c.servesVolcanoWithoutThePolicy()
}

func (c *installation) servesVolcanoWithoutThePolicy() {
	c.startReplica()
	c.createWithKubectl(volcanoBatchJob)
	c.run("", "muster wait job/batch --timeout 2m")
	c.createWithKubectl(podParts{spec: forVolcano}.manifest("early"))
	c.refused("", "muster doctor", regexp.QuoteMeta(gating.Unsupported.Lack()), "will take these pods: default/early")
	c.run("", "muster why early", "^  this cluster has no MutatingAdmissionPolicy")
}

func (c *installation) gatesThePodsThatAskForVolcano() {
	const replaceGates = `[{"op": "add", "path": "/spec/schedulingGates", "value": [{"name": "example.com/other"}]}]`
	c.startWebhook("executor", replaceGates)
	// This one stands for that of Spark's operator.
	c.startWebhook("driver", `[{"op": "add", "path": "/spec/schedulerName", "value": "volcano"}]`)
	last := policyCases["a pod whose scheduler a webhook sets"]
	c.untilAdmits(last.sent, last.want)
	for name, policyCase := range policyCases {
		if err := c.admits(policyCase.sent, policyCase.want); err != nil {
			c.t.Errorf("%s: %v", name, err)
		}
	}
	c.wantOneRunOfThePolicy()
	controller := c.startReplica()
	c.until("", "muster doctor", `^podgroups +ok`)
	c.createWithKubectl(podParts{annotations: inGroup, spec: forVolcano}.manifest("driver"))
	c.until("", "muster doctor", `the PodGroup "default/g" does not exist, which holds up these pods: default/driver`)
	c.createWithKubectl(`{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: large},
		spec: {queue: nowhere}}`)
	c.await(
		controller.metrics,
		`^muster_jobs\{kind="podgroup",queue="nowhere",state="Waiting"\} 1$`,
		`^muster_oldest_waiting_job_seconds\{queue="nowhere"\} \d`,
	)
	c.run("", "kubectl delete podgroup large")
	controller.Terminate()
}

func (c *installation) leavesThePodsToVolcano() {
	const crds = "jobs.batch.volcano.sh commands.bus.volcano.sh queues.scheduling.volcano.sh " +
		"podgroups.scheduling.volcano.sh"
	c.run("", "kubectl label crd "+crds+" app.kubernetes.io/managed-by-")
	c.refused("", "muster doctor", "still gates the pods", "nothing will ungate these pods: default/driver")
	c.run("", "muster install", "muster-podgroups deleted", "^Muster does not run podgroups: its CRD is not Muster's")
	c.untilAdmits(podParts{spec: forVolcano}, podParts{spec: forVolcano})

	c.createWithKubectl(podParts{spec: forVolcano}.manifest("a-heeded"))
	const heeded = `{"status":{"conditions":[{"type":"PodScheduled","status":"False"}]}}`
	c.run("", "kubectl patch pod a-heeded --subresource status -p "+heeded)
	c.createWithKubectl(podParts{spec: forVolcano}.manifest("early"))
	controller := c.startReplica()
	c.createWithKubectl(volcanoBatchJob)
	c.until("", "kubectl get pods -l job-name=batch -o jsonpath={..schedulerName}", "^volcano$")
	// The pod that Volcano has looked at is older, and would be named first.
	c.until("", "muster doctor", `warning +Volcano has not looked at these pods: (default/batch-\w+, )?default/early;`)
	c.run("", "kubectl delete pod a-heeded")
	controller.Terminate()
}

func (c *installation) takesVolcanosPlace() {
	c.run("", "muster install --kinds jobs,volcano-jobs")
	c.refused("", "muster doctor", "will take these pods: .*default/early.* once the cluster has the admission policy")
	c.run("", "muster why early", "^  Muster's admission policy muster-podgroups is not installed$", "'muster install'")
	c.run("", "muster install --kinds jobs,volcano-jobs,podgroups", "muster-podgroups applied")
	c.startReplica()
	c.run("", "muster wait job/batch --timeout 2m", "1/1 succeeded, 0 failed")
	c.refused("", "muster doctor", "will take these pods: default/early; .* create them again$")
	c.run("", "muster why pod/early", "^  it was created before", "^What would help: have the pods created again")
}

func (c *installation) uninstallsWithoutDeletingGuests() {
	c.createWithKubectl(`{apiVersion: batch/v1, kind: Job, metadata: {name: launcher},
		spec: {managedBy: muster.dev/job-controller, template: {metadata: {annotations: {` + inGroup + `}},
		spec: {schedulerName: volcano, restartPolicy: Never, containers: [{name: main, image: none}]}}}}`)
	c.until("", "kubectl get pods", `^launcher-.*SchedulingGated`)
	c.wantNoMissingRight()
	c.run(
		"",
		"muster uninstall --yes",
		"^  pod/driver in default$",
		`(?s)muster-podgroups deleted.*deployment.apps/muster-controller deleted`,
	)
	c.until("", "kubectl get pods", `^driver .*Completed`, `^launcher-.*Completed`)
	c.run("", "kubectl get pod driver -o jsonpath={.metadata.managedFields[*].manager}", "kubectl-create")
	c.run("", "kubectl get pods -l job-name=launcher -o jsonpath=[{..finalizers}]{..manager}", `^\[\].*muster`)
	check(c.t, c.admits(podParts{spec: forVolcano}, podParts{spec: forVolcano}))
}
