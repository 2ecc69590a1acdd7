//go:build slow

package e2e

import (
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/cronjob"
)

// The steps are those of docs/from-volcano.md.
func TestDoctorGuidesTheMoveFromVolcano(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	c.examinesABareCluster()
	c.imitateVolcano()
	c.listsWhatWouldChange()
	c.examinesWhatAUserMayList()
	c.warnsOfRivals()
	c.movesToMuster()
	c.findsSlips()
}

func (c *installation) examinesABareCluster() {
	output, err := c.try("", "muster doctor")
	check(c.t, matchAll(output, []string{
		`^install +problem +Muster is not installed`,
		`^apis +ok +.* would run jobs,volcano-jobs,loadtests,podguards,podgroups,volcano-cronjobs,jobflows$`,
		`^controllers +ok`,
		`^workloads +ok`,
	}))
	if err == nil || strings.Count(output, " problem ") != 1 || strings.Contains(output, "cannot check") {
		c.t.Errorf("want one problem and its exit code, got the error %v and:\n%s", err, output)
	}
}

const numaJobs = 12

func (c *installation) imitateVolcano() {
	unread := &plan.Resource{
		GroupVersionKind: schema.GroupVersionKind{Group: "config.volcano.sh", Version: "v1alpha1", Kind: "Novelty"},
		Plural:           "novelties",
	}
	// Volcano's PodGroups have no status subresource.
	withoutStatus := func(crd string) string { return strings.Replace(crd, "subresources: {status: {}}", "", 1) }
	crds := looseCRD(plan.Queues.Resource) + looseCRD(plan.Commands.Resource) + looseCRD(plan.LoadTests.Resource) +
		looseCRD(plan.VolcanoJobs.Resource) + looseCRD(unread) + withoutStatus(looseCRD(plan.PodGroups.Resource)) +
		looseCRD(cronjob.CronJobs.Resource)
	c.run(crds, "kubectl create -f -")
	c.run("", "kubectl wait --for condition=Established crd --all")
	c.run("", "kubectl create -f testdata/install/volcano.yaml")
	const job = `---
{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: numa-%d, namespace: vision}, spec: {tasks: [
	{name: a, replicas: 1, topologyPolicy: best-effort, template: {spec: {containers: [
	{name: main, image: none, resources: {requests: {cpu: 1}}}]}}}]}}
`
	var jobs strings.Builder
	for i := range numaJobs {
		fmt.Fprintf(&jobs, job, i)
	}
	c.run(jobs.String(), "kubectl create -f -")
	const running = ` --subresource status --type merge -p {"status":{"state":%s}}`
	c.run(jobs.String(), "kubectl patch -f -"+fmt.Sprintf(running, `{"phase":"Running"}`))
	c.run("", "kubectl patch loadtest cxx"+fmt.Sprintf(running, `"Running"`))
}

func (c *installation) listsWhatWouldChange() {
	output, _ := c.try("", "muster doctor")
	check(c.t, matchAll(output, []string{
		`^apis +warning +'muster install' would leave volcano-jobs off`,
		`^controllers +warning +Volcano's controller \(deployment/volcano-controllers in volcano-system\) is running`,
		`^controllers +warning +Volcano's scheduler .* for Muster to run Volcano Jobs and PodGroups$`,
		`^controllers +warning +gRPC's controller \(lease/284e7070.e2etest.grpc.io in default\)`,
		`^jobs +warning +vcjob/numa-0 in vision is under another controller`,
		`numa-10 in vision: spec.tasks\[0\].topologyPolicy: .*\n.* and 9 more like that`,
		`^jobs +warning +podgroup/near in default: spec.subGroupPolicy: .* waits$`,
		`^jobs +warning +podgroup/near in default names the queue "reserch".* Did you mean research\?`,
		`^jobs +warning +loadtest/cxx in default: spec.servers\[0\].run\[0\]: names no image`,
		`^queues +warning +the queue research has the field "spec.novelty"`,
		`^kinds +warning +.* novelties.config.volcano.sh, .*: vision/nightly$`,
		`^jobs +warning +cronvcjob/hourly in default makes no job .* unless --kinds names volcano-cronjobs$`,
		`^workloads +warning +deployment/serving in vision names the scheduler batch; .* stay Pending$`,
		`^workloads +warning +deployment/notebook in vision .* a part of a GPU, .* would not run$`,
		`^workloads +warning +pod/early in default names the scheduler volcano \(pods: 0 bound, 1 waiting\)`,
		`^webhooks +warning +validatingwebhookconfiguration/volcano-admission-service-hypernodes-validate would remain`,
		`^scheduler +warning +.*'kubectl annotate --overwrite queue root muster.dev/evict=reclaim,preempt'$`,
		`^scheduler +warning +Volcano's scheduler \(deployment/spare-scheduler .* has no --scheduler-conf`,
		`^scheduler +warning +.*"cdp".* muster.dev/min-runtime`,
		`^scheduler +warning +.*"\\x1b\[2Jours"; Muster has nothing like it$`,
		`^scheduler +warning +the namespace vision .* muster.dev/default-queue with the value "research"$`,
	}))
	if strings.Contains(output, "cannot ") || strings.Count(output, " problem ") != 1 {
		c.t.Errorf("want every check to run, and no other problem than the missing installation:\n%s", output)
	}
	output, _ = c.try("", "muster doctor -o json")
	if got := strings.Count(output, ".topologyPolicy"); got != numaJobs {
		c.t.Errorf("the JSON has %d of the %d jobs:\n%s", got, numaJobs, output)
	}
}

func (c *installation) examinesWhatAUserMayList() {
	listQueues := rbacv1.PolicyRule{
		APIGroups: []string{plan.Queues.Group},
		Resources: []string{plan.Queues.Plural},
		Verbs:     []string{"list"},
	}
	kubeconfig := " --kubeconfig " + kubeconfigWith(c.t, c.apiServer, "tenant", []rbacv1.PolicyRule{listQueues})
	c.run("", "kubectl config set-context --current --namespace vision"+kubeconfig)
	c.run("", "kubectl -n vision create role tenant --verb list --resource jobs.batch.volcano.sh,novelties,deployments")
	c.run("", "kubectl -n vision create rolebinding tenant --role tenant --user tenant")
	c.until(
		"",
		"muster doctor"+kubeconfig,
		`^controllers +warning +cannot tell whether Volcano's or gRPC's controller is running`,
		`^jobs +warning +vcjob/numa-0 in vision: spec.tasks\[0\].topologyPolicy`,
		`^jobs +problem +cannot check outside the namespace vision: you may not list jobs.batch.volcano.sh in all`,
		`^jobs +problem +cannot check: you may not list jobs.batch, loadtests`,
		`^kinds +warning +.*: vision/nightly$`,
		`^webhooks +warning +cannot check: you may not list mutatingwebhookconfigurations`,
	)
}

const installAllKinds = "muster install --kinds jobs,volcano-jobs,podgroups,loadtests,podguards"

func (c *installation) installsWithoutWarning(line string) {
	c.t.Helper()
	if output := c.run("", line); strings.Contains(output, "Warning") {
		c.t.Errorf("%s warns:\n%s", line, output)
	}
}

func (c *installation) warnsOfRivals() {
	c.installsWithoutWarning("muster install --image " + testImage)
	const left = `^controllers +ok +Volcano's scheduler .* leaves Volcano Jobs and PodGroups to it$`
	c.refused("", "muster doctor", left, `^workloads `)
	output := c.run(
		"",
		"muster install --kinds jobs,volcano-jobs",
		`^Warning: Volcano's controller .* is still running, so both it and Muster act on Volcano Jobs; `,
		`^Warning: Volcano's scheduler .* leave volcano-jobs out of --kinds`,
	)
	if n := strings.Count(output, "Warning"); n != 2 {
		c.t.Errorf("got %d warnings, and only two programs have a part in Volcano Jobs:\n%s", n, output)
	}
	c.run("", installAllKinds, `^Warning: Volcano's scheduler .*,podgroups out of --kinds`, `^Warning: gRPC's`)
	c.refused("", "muster doctor", `^controllers +warning +gRPC's controller .* is still running`)
}

func (c *installation) movesToMuster() {
	c.run("", "kubectl delete jobs.batch.volcano.sh,loadtests,podgroups --all --all-namespaces")
	c.run("", "kubectl -n volcano-system scale deployment --all --replicas 0")
	c.run("", "kubectl -n volcano-system delete endpointslice admission")
	const lapsed = `{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}`
	c.run("", "kubectl patch lease 284e7070.e2etest.grpc.io -p "+lapsed)
	c.installsWithoutWarning(installAllKinds)
	c.startReplica()
	c.refused("", "muster doctor", `^controllers +ok`, `^webhooks +problem +nothing answers`, "default/early")

	c.run("", "kubectl delete validatingwebhookconfiguration volcano-admission-service-hypernodes-validate")
	c.run("", "kubectl delete pod early")
	c.allowEvictions("reclaim,preempt")
	c.until("", "muster doctor", `^leader +ok`)
	c.run(
		"",
		"muster doctor",
		`^workloads +warning +deployment/serving in vision names the scheduler batch`,
		`^scheduler +ok +Volcano evicts by preempt and reclaim, and the queue root has`,
	)
}

func (c *installation) findsSlips() {
	c.createWithKubectl(`{apiVersion: batch/v1, kind: Job, metadata: {name: slip},
		spec: {managedBy: muster.dev/job-controler,
		template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}}`)
	const slip = `its spec.managedBy is "muster.dev/job-controler", .* Muster's is "muster.dev/job-controller"`
	c.refused("", "muster doctor", `^jobs +problem +job/slip in default: `+slip)
	c.run("", "muster why slip", slip, "create it again")
	const input = `---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: g}, spec: {queue: reserch}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: member}, spec: ` + plainJobSpec + `}`
	c.refused(input, "muster submit --strict -", `\(PodGroup g\): there is no queue "reserch"`, `mean research\?`)
}
