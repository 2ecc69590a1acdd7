//go:build slow

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/install"
)

func (c *installation) submitWork(round string) {
	work := strings.ReplaceAll(string(must(os.ReadFile("testdata/install/work.yaml"))(c.t)), "ROUND", round)
	c.run(work, "muster submit -")
}

// midRun does something while a job of every kind is under way. They must all succeed.
func (c *installation) midRun(round string, do func()) {
	c.t.Helper()
	c.submitWork(round)
	c.await(func() string {
		job := must(c.client.BatchV1().Jobs("default").Get(c.t.Context(), "plain-"+round, metav1.GetOptions{}))(c.t)
		return fmt.Sprint(job.Status.Succeeded)
	}, `^[1-9]`)
	do()
	c.run(
		"",
		"muster wait --all --timeout 2m",
		"plain-"+round+`: Complete .*, 12/12 succeeded, 0 failed`,
		"queued-"+round+`: Complete .*, 8/8 succeeded, 0 failed`,
		"gang-"+round+`: Completed`,
		"test-"+round+`: Succeeded`,
	)
}

func TestInstallOperateUninstall(t *testing.T) {
	t.Parallel()
	// Without the watch cache, the auditor's watches can resume where the old server left them.
	c := startInstallation(t, "--watch-cache=false", "--etcd-compaction-interval=0")
	c.refused("", "muster install", "name the controller's image with --image")
	c.refused("", "muster doctor", "Muster is not installed")
	c.refused(
		"",
		"muster submit testdata/install/lasting.yaml",
		`serves no Job in batch.volcano.sh/v1alpha1\s+Run 'muster install'`,
	)
	c.run(
		"",
		"muster install --defaults-file testdata/install/defaults.yaml --image "+testImage,
		"^Muster is set to run volcano-jobs.$",
	)
	c.run("", "muster install")
	const deployment = "kubectl -n muster-system get deployment muster-controller -o jsonpath="
	c.run("", deployment+"{.metadata.generation},{..image},{.spec.replicas}", "^1,"+testImage+",2$")
	c.run("", "muster install --image "+testImage+"-2")
	c.run("", deployment+"{.metadata.generation},{..image}", "^2,"+testImage+"-2$")
	c.refused("", "muster doctor", "no replica holds the lease")
	c.refused("", "muster submit --strict testdata/install/lasting.yaml", "controller does not seem to run: no replica")
	c.startAudit()
	c.survivesFaults()
	c.wantNoNoise()
	c.wantCleanAudit()
	c.keepsUsersInTheirPlace()
	c.handsOverJobs()
	c.uninstallsWithPodsRunning()
}

func (c *installation) survivesFaults() {
	first := c.startReplica()
	c.await(first.metrics, leading)
	second := c.startReplica()
	c.await(second.metrics, `^muster_leader 0$`)
	c.await(first.health, "^ok ok$")
	c.await(second.health, "^ok ok$")
	c.midRun("killed", first.Kill)

	third := c.startReplica()
	c.midRun("frozen", func() {
		check(c.t, syscall.Kill(second.PID(), syscall.SIGSTOP))
		c.await(third.metrics, leading)
		check(c.t, syscall.Kill(second.PID(), syscall.SIGCONT))
		c.await(second.log, "Stopped leading")
	})
	if strings.Contains(third.log(), "Stopped leading") {
		c.t.Errorf("the thawed replica took the lease from its successor:\n%s", third.log())
	}
	c.midRun("terminated", third.Terminate)
	c.wantNoMissingRight()
	c.midRun("outage", func() {
		awaitLostLease := func() { c.await(second.log, "(?s)Stopped leading.*Stopped leading") }
		check(c.t, c.RestartAPIServer(c.t.Context(), awaitLostLease))
	})
	// A server that is starting forbids everything until it has read the roles.
	second.excused = len(second.log())

	c.submitWork("calm")
	c.run("", "muster wait --all --timeout 2m")
	c.await(
		second.metrics,
		`^muster_jobs\{kind="vcjob",queue="default",state="Succeeded"\} 5$`,
		`^muster_gang_wait_seconds_count\{queue="default"\} [1-9]`,
		`^muster_requests_total\{outcome="applied",resource="pods",verb="create"\} [1-9]`,
		`^muster_view_lag_seconds\{resource="pods"\} 0$`,
	)
	c.run("", "muster doctor", `^rights +ok`, `^leader +ok`)
}

func (c *installation) keepsUsersInTheirPlace() {
	c.run("", "kubectl create rolebinding editor --clusterrole=edit --user=editor")
	c.run("", "kubectl create rolebinding viewer --clusterrole=view --user=viewer")
	c.until("", "kubectl auth can-i --as=editor create jobs.batch.volcano.sh", "^yes")
	c.until("", "kubectl auth can-i --as=viewer list gangs", "^yes")
	c.run("", "kubectl create clusterrolebinding viewer --clusterrole=view --user=auditor")
	c.until("", "kubectl auth can-i --as=auditor list priorityclasses", "^yes")
	for _, question := range []string{
		"editor create gangs",
		"editor patch gangs",
		"editor update gangs --subresource=status",
		"editor delete gangs",
		"editor patch queues",
		"viewer create loadtests",
		install.User + " get secrets",
		install.User + " list secrets",
	} {
		c.refused("", "kubectl auth can-i --as "+question, "^no")
	}
	const closeQueue = `{apiVersion: bus.volcano.sh/v1alpha1, kind: Command, metadata: {name: close},
		action: CloseQueue,
		target: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, name: default, uid: ""}}`
	c.refused("---\n"+closeQueue, "kubectl create --as=editor -f -", "needs the right to update that queue")

	const pod = "kubectl -n muster-system get deployment muster-controller -o jsonpath={.spec.template.spec}"
	c.run(
		`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "restricted"}, "spec": `+c.run("", pod)+"}",
		"kubectl -n muster-system create --dry-run=server -f -",
	)
	c.refused(
		"",
		"kubectl -n muster-system run unrestricted --image=none --dry-run=server",
		`violates PodSecurity "restricted`,
	)
}

func (c *installation) handsOverJobs() {
	const probe = "kubectl create job probe --image=none --dry-run=server -o jsonpath=[{.spec.managedBy}] -n "
	served := c.run("", "kubectl api-resources --api-group=admissionregistration.k8s.io")
	if !strings.Contains(served, "MutatingAdmissionPolicy") {
		c.run("", "muster install", regexp.QuoteMeta(install.NoHandover))
		return
	}
	c.run("", "kubectl label namespace default muster.dev/manage=true")
	c.until("", probe+"default", `\[muster.dev/job-controller\]`)
	c.run("", probe+"kube-public", `\[\]`)
}

func (c *installation) uninstallsWithPodsRunning() {
	c.run("", "muster delete --all")
	c.run("", "muster submit testdata/install/lasting.yaml")
	c.until(
		"",
		"kubectl get pods -A",
		`^default +lasting-\w{5} .*Running`,
		`lasting-worker-1 .*Running`,
		`quorum-guard-node-4 +1/1`,
		`half-worker-. .*SchedulingGated`,
	)
	c.await(c.replicas[1].metrics, `^muster_oldest_waiting_job_seconds\{queue="default"\} \d`)
	// These need rights that no finite job has used.
	c.run("", "muster suspend vcjob/lasting")
	c.until("", "kubectl get vcjob lasting", "Aborted")
	c.run("", "muster resume vcjob/lasting")
	c.run("", `kubectl patch vcjob lasting --type=json -p [{"op":"add","path":"/spec/tasks/0/replicas","value":3}]`)
	c.until("", "kubectl get pods", `lasting-worker-2 .*Running`)
	c.run("", "kubectl cordon node-4")
	c.run("", `kubectl patch podguard quorum --type=merge -p {"spec":{"probe":{"tcpSocket":{"port":81}}}}`)
	c.until(
		"",
		"kubectl get pod quorum-guard-node-1 quorum-guard-node-2 quorum-guard-node-3 -o jsonpath={..tcpSocket.port}",
		`81`,
	)
	c.wantNoMissingRight()

	c.refused(
		"no\n",
		"muster uninstall",
		`^  job/lasting in default: Running, 1 pods active$`,
		`vcjob/half in tight`,
		`podguard/quorum in default`,
		"nothing was changed",
	)
	c.run("", "muster doctor")
	c.run("yes\n", "muster uninstall")
	const holds = `{..finalizers}{..schedulingGates}{.items[?(@.kind=="PodDisruptionBudget")].metadata.name}`
	held := c.run("", "kubectl get pods,gangs,pdb -A -o jsonpath="+holds)
	if strings.Contains(held, "muster.dev") || strings.Contains(held, "quorum") {
		c.t.Errorf("something is still held: %s", held)
	}
	c.run(
		"",
		"kubectl get pods,vcjob,podguards",
		`pod/lasting-\w{5} .*Running`,
		`pod/lasting-worker-2 .*Running`,
		`job.batch.volcano.sh/lasting`,
		`podguard.muster.dev/quorum`,
	)
	c.refused("", "muster doctor", "no controller serves job/lasting in default")
	c.run("", "muster uninstall --yes --purge")
	c.until("", "kubectl get crds", "No resources found")
}
