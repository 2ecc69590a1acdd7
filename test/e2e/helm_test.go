//go:build release

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"muster.dev/muster/internal/core/plan"
)

const (
	inMusterSystem = " --namespace muster-system"
	helmUpgrade    = "helm upgrade muster " + chart + inMusterSystem + " --reset-then-reuse-values"
	helmUninstall  = "helm uninstall muster" + inMusterSystem
	allMonitoring  = " --set monitoring.serviceMonitor.enabled=true,monitoring.alerts.enabled=true" +
		",monitoring.dashboard.enabled=true"
)

func TestHelmInstallUpgradeUninstall(t *testing.T) {
	t.Parallel()
	c := startInstallation(t, likeGKE(t))
	c.startDeployments()
	c.run(looseCRD(serviceMonitors)+looseCRD(prometheusRules), "kubectl create -f -")
	c.run("", "kubectl wait --for condition=Established crd --all")
	c.installsAnOlderChart()
	c.upgradesTheCRDs()
	c.helmUninstallKeepsJobs()
	c.helmTakesOverFromInstall()
}

// installsAnOlderChart installs a packaged chart whose CRD of Gangs differs from today's.
func (c *installation) installsAnOlderChart() {
	dir := c.t.TempDir()
	c.run("", "cp -RL "+chart+" "+dir)
	gangs := filepath.Join(dir, "chart/files/crds/gangs.muster.dev.yaml")
	older := strings.Replace(string(must(os.ReadFile(gangs))(c.t)), "singular: gang", "singular: oldgang", 1)
	check(c.t, os.WriteFile(gangs, []byte(older), 0o600))
	c.run("", "helm package "+dir+"/chart --version 0.1.0 --app-version v0.1.0 --destination "+dir)
	c.run("", "helm install muster "+dir+"/muster-0.1.0.tgz --create-namespace --wait"+inMusterSystem+allMonitoring+
		" --set image.repository=example.com/muster-controller,loadTestDefaults.driverImage=none")
	c.run("", "kubectl get deployment -o wide"+inMusterSystem, "2/2 .*example.com/muster-controller:v0.1.0")
	c.run(
		"",
		"kubectl get servicemonitor/muster-metrics prometheusrule/muster configmap/muster-dashboard"+inMusterSystem,
	)
	c.run("", "kubectl get crd gangs.muster.dev -o jsonpath={.spec.names.singular}", "^oldgang$")

	c.await(c.startReplica().metrics, leading)
	c.wantContentDoctor()
	c.refused("", "muster install", `Muster is the Helm release "muster"; change it with 'helm upgrade'`)
	c.refused("no\n", "muster uninstall", "'helm uninstall muster --namespace muster-system'")
	c.run("", "muster submit testdata/install/lasting.yaml")
	c.until("", "kubectl get pods", `^lasting-\w{5} .*Running`, `^lasting-worker-1 .*Running`)
}

func (c *installation) wantContentDoctor() {
	c.t.Helper()
	if report := c.run("", "muster doctor", `^rights +ok`, `^podgroups +ok`); strings.Contains(report, "warning") {
		c.t.Errorf("doctor is not content:\n%s", report)
	}
}

func (c *installation) upgradesTheCRDs() {
	const pods = "kubectl get pods lasting-worker-0 lasting-worker-1 -o jsonpath={..uid}"
	c.until("", "kubectl get pods", `^lasting-worker-0 .*Running`)
	before := c.run("", pods)
	c.run("", helmUpgrade+" --wait --set image.tag=test,replicas=3")
	c.run("", "kubectl get crd gangs.muster.dev -o jsonpath={.spec.names.singular}", "^gang$")
	c.until("", "kubectl get deployment -o wide"+inMusterSystem, "3/3 .*"+testImage)
	c.run("", "kubectl get mutatingadmissionpolicies", "muster-handover", "muster-podgroups")
	c.run("", helmUpgrade+" --set kinds={jobs,volcano-jobs,podguards}")
	c.refused("", "kubectl get mutatingadmissionpolicy muster-podgroups", "not found")
	c.run("", pods, "^"+before+"$")
	c.wantNoMissingRight()
}

func (c *installation) helmUninstallKeepsJobs() {
	const holds = "kubectl get pods,gangs -A -o jsonpath={..finalizers}{..schedulingGates}"
	c.run("", helmUninstall)
	c.replicas[0].Kill()
	c.run("", holds, "muster.dev/tracking")
	c.run("", "muster uninstall --yes")
	if held := c.run("", holds); strings.Contains(held, "muster.dev") {
		c.t.Errorf("something is still held: %s", held)
	}
	c.run("", "kubectl get pods,vcjob", `pod/lasting-worker-1 .*Running`, `job.batch.volcano.sh/lasting`)
}

// The CRDs that Helm kept are still Muster's, to either way of installing.
func (c *installation) helmTakesOverFromInstall() {
	const helmInstall = "helm install muster " + chart + inMusterSystem + testImageValues
	c.run("", helmInstall)
	c.run("", helmUninstall)
	c.run("", "muster install --image "+testImage+"-2", "jobs.batch.volcano.sh applied", "set to run volcano-jobs")
	c.refused("", helmInstall, "exists and cannot be imported")
	const takeOver = helmInstall + " --take-ownership --force-conflicts"
	c.refused("", takeOver+" --set kinds={jobs}", "the policy muster-podgroups would stay")
	c.run("", takeOver)
	c.run("", helmUpgrade+" --set image.tag=v3")
	c.run("", "kubectl get deployment -o wide"+inMusterSystem, "example.com/muster-controller:v3")
	c.run("", "kubectl get vcjob lasting")
	c.run("", helmUninstall)
	c.run("", "muster uninstall --yes --purge", "jobs.batch.volcano.sh deleted")
}

func TestHelmLeavesOtherProjectsTheirCRDs(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	const volcanos = " crd jobs.batch.volcano.sh queues.scheduling.volcano.sh podgroups.scheduling.volcano.sh "
	for _, r := range []*plan.Resource{plan.VolcanoJobs.Resource, plan.Queues.Resource, plan.PodGroups.Resource} {
		c.run(looseCRD(r), "kubectl create -f -")
	}
	c.run("", "kubectl label"+volcanos+"app.kubernetes.io/managed-by=Helm")
	c.run("", "kubectl annotate"+volcanos+"meta.helm.sh/release-namespace=volcano-system")
	const state = "kubectl get" + volcanos + "-o jsonpath={..uid}{..generation}{..labels}{..annotations}"
	before := c.run("", state)

	// Not even these flags make the chart take them.
	c.run("", "helm install muster "+chart+" --create-namespace --take-ownership --force-conflicts"+inMusterSystem+
		testImageValues, "The CRD jobs.batch.volcano.sh is another project's")
	c.refused("", "kubectl get mutatingadmissionpolicy muster-podgroups", "not found")
	c.until("", "muster doctor", "volcano-jobs are off: its CRD is not Muster's", "has the APIs for jobs,loadtests")
	c.run("", helmUpgrade+" --set kinds={jobs,volcano-jobs,podgroups}")
	c.run("", "kubectl get mutatingadmissionpolicy muster-podgroups")

	// A CRD that is given up leaves the release, and stays on the cluster.
	c.run("", "kubectl label crd loadtests.e2etest.grpc.io app.kubernetes.io/managed-by-")
	c.run("", helmUpgrade, "The CRD loadtests.e2etest.grpc.io is another project's")
	c.run("", helmUninstall)
	const own = `--purge deletes .*\n  commands.bus.volcano.sh\n  cronjobs.batch.volcano.sh\n  gangs.muster.dev\n` +
		`  hypernodes.topology.volcano.sh\n  jobflows.flow.volcano.sh\n  jobtemplates.flow.volcano.sh\n` +
		`  podguards.muster.dev\n\S`
	c.run("", "muster uninstall --yes --purge", own)
	c.run("", "kubectl get crd loadtests.e2etest.grpc.io -o jsonpath=[{..deletionTimestamp}{..labels}]", `^\[\]$`)
	if after := c.run("", state); after != before {
		t.Errorf("Volcano's CRDs went from %s to %s", before, after)
	}
}
