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

// The cluster goes from Muster to Volcano and back, as docs/operating.md describes. No Volcano runs, so the pods that
// are left to it stay Pending.
func TestInstallAndMoveThePodsThatAskForVolcano(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	output := c.run("", "muster install --image "+testImage, "^Muster runs podgroups.$")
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

func (c *installation) servesVolcanoWithoutThePolicy() {
	c.startReplica()
	c.createWithKubectl(volcanoBatchJob)
	c.run("", "muster wait job/batch --timeout 2m")
	c.createWithKubectl(podParts{spec: forVolcano}.manifest("early"))
	c.refused("", "muster doctor", regexp.QuoteMeta(gating.Unsupported.Lack()), "will take these pods: default/early")
}

func (c *installation) gatesThePodsThatAskForVolcano() {
	c.startSchedulerWebhook()
	last := policyCases["a pod whose scheduler a webhook sets"]
	c.untilAdmits(last.sent, last.want)
	for name, policyCase := range policyCases {
		if err := c.admits(policyCase.sent, policyCase.want); err != nil {
			c.t.Errorf("%s: %v", name, err)
		}
	}
	controller := c.startReplica()
	c.until("", "muster doctor", `^podgroups +ok`)
	c.createWithKubectl(podParts{annotations: inGroup, spec: forVolcano}.manifest("driver"))
	c.until("", "muster doctor", `the PodGroup "default/g" does not exist, which holds up these pods: default/driver`)
	controller.Terminate()
}

func (c *installation) leavesThePodsToVolcano() {
	const crds = "jobs.batch.volcano.sh commands.bus.volcano.sh queues.scheduling.volcano.sh " +
		"podgroups.scheduling.volcano.sh"
	c.run("", "kubectl label crd "+crds+" app.kubernetes.io/managed-by-")
	c.refused("", "muster doctor", "still gates the pods", "nothing will ungate these pods: default/driver")
	c.run("", "muster install", "muster-podgroups deleted", "^Muster does not run podgroups: its CRD is not Muster's")
	c.untilAdmits(podParts{spec: forVolcano}, podParts{spec: forVolcano})

	controller := c.startReplica()
	c.createWithKubectl(podParts{spec: forVolcano}.manifest("early"))
	c.createWithKubectl(volcanoBatchJob)
	c.until("", "kubectl get pods -l job-name=batch -o jsonpath={..schedulerName}", "^volcano$")
	if report, _ := c.try("", "muster doctor"); strings.Contains(report, "default/early") {
		c.t.Errorf("doctor reports a pod that Volcano may yet schedule:\n%s", report)
	}
	controller.Terminate()
}

func (c *installation) takesVolcanosPlace() {
	c.run("", "muster install --kinds jobs,volcano-jobs")
	c.refused("", "muster doctor", "will take these pods: .*default/early.* once the cluster has the admission policy")
	c.run("", "muster install --kinds jobs,volcano-jobs,podgroups", "muster-podgroups applied")
	c.startReplica()
	c.run("", "muster wait job/batch --timeout 2m", "1/1 succeeded, 0 failed")
	c.refused("", "muster doctor", "will take these pods: default/early; .* create them again$")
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
