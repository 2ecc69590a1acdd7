//go:build slow

package e2e

import (
	"testing"

	"muster.dev/muster/deploy"
)

// TestAJobSetCRDThatComesLaterIsNoticed runs with the installed account's rights, and without JobSet's controller.
func TestAJobSetCRDThatComesLaterIsNoticed(t *testing.T) {
	t.Parallel()
	const set = `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet,
		metadata: {name: late, labels: {muster.dev/queue: default}},
		spec: {replicatedJobs: [{name: w, template: {spec: {managedBy: muster.dev/job-controller,
		template: {spec: {containers: [{name: main, image: none}]}}}}}]}}`
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage, "^Muster does not run jobsets: its CRD is absent")
	controller := c.startReplica()
	c.await(controller.log, `"kind":"jobsets","cause":"its CRD is absent"`)
	c.refused("---\n"+set, "muster submit -", "Install JobSet, which has its own controller")

	c.run(string(deploy.JobSetCRD()), "kubectl create -f -")
	c.run("", "kubectl wait --for condition=Established crd --all")
	c.createWithKubectl(set)
	c.until("", "muster why late", "JobSet's controller has made none of its Jobs")
	c.run("", "kubectl get jobset late -o jsonpath={.metadata.annotations}", `round\\":1`)
	c.wantNoMissingRight()

	c.run("", "muster uninstall --yes --purge")
	c.run("", "kubectl get jobset late")
}
