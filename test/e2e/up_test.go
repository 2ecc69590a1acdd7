package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/kinds/batchjob"
)

const plainJobSpec = `{template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}`

// upCluster is a running "muster up".
type upCluster struct {
	*background
	kubeconfig string
	client     kubernetes.Interface
}

func startUp(t *testing.T, args ...string) upCluster {
	up := startMuster(t, "", append([]string{"up"}, args...)...)
	path := up.awaitOutput(`export KUBECONFIG='?([^'\n]+)'?\n`)[0]
	config := must(clientcmd.BuildConfigFromFlags("", path))(t)
	config.QPS = -1
	return upCluster{background: up, kubeconfig: path, client: must(kubernetes.NewForConfig(config))(t)}
}

func (u upCluster) createPlainJob(name string) {
	job := fmt.Sprintf(`{metadata: {name: %s}, spec: %s}`, name, plainJobSpec)
	createFrom(u.t, u.client.BatchV1().Jobs("default").Create, job)
}

// awaitCompleted waits until the Jobs of each manager are so many, and all complete.
func (u upCluster) awaitCompleted(ctx context.Context, want map[string]int) {
	u.t.Helper()
	check(u.t, eventually(ctx, func() error {
		got := map[string]int{}
		for _, job := range must(u.client.BatchV1().Jobs("").List(ctx, metav1.ListOptions{}))(u.t).Items {
			got[ptr.Deref(job.Spec.ManagedBy, "")]++
			if job.Status.CompletionTime == nil {
				return fmt.Errorf("%s is not complete: %+v", job.Name, job.Status)
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the Jobs by manager are %v, want %v", got, want)
		}
		return nil
	}))
}

func (u upCluster) wantNodeToRefuseStrangers() {
	node := getNamed(u.t, u.client.CoreV1().Nodes().Get, "node-1")
	address := fmt.Sprint("127.0.0.1:", node.Status.DaemonEndpoints.KubeletEndpoint.Port)
	conn := must(tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true}))(u.t)
	defer func() { _ = conn.Close() }()
	check(u.t, conn.SetDeadline(time.Now().Add(patience)))
	if _, err := conn.Read(make([]byte, 1)); !strings.Contains(fmt.Sprint(err), "certificate required") {
		u.t.Errorf("a client without a certificate got %v", err)
	}
}

func TestUpRunsPlainJobsAndKeepsItsState(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	dir := filepath.Join(t.TempDir(), "my cluster")
	up := startUp(t, "--simulate", "--simulate-duration=0s", "--dir", dir)
	up.createPlainJob("plain")
	cronJobs := up.client.BatchV1().CronJobs("default")
	const leap = `{metadata: {name: leap}, spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: ` + plainJobSpec + `}}}`
	createFrom(t, cronJobs.Create, leap)
	overdue := []byte(`{"status":{"lastScheduleTime":"2023-01-01T00:00:00Z"}}`)
	must(cronJobs.Patch(ctx, "leap", types.MergePatchType, overdue, metav1.PatchOptions{}, "status"))(t)
	up.awaitCompleted(ctx, map[string]int{batchjob.ManagedBy: 2})

	up.wantNodeToRefuseStrangers()

	rival := startMuster(t, "", "up", "--simulate", "--dir", dir)
	rival.awaitExit(2)
	rival.awaitOutput("another cluster is running there")

	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: remote}, spec: ` + plainJobSpec + `}`
	remote := startMuster(t, job, "run", "--kubeconfig", up.kubeconfig, "-")
	remote.awaitExit(0)
	remote.awaitOutput("Job remote: Complete")
	up.interrupt(0)

	up = startUp(t, "--simulate", "--simulate-duration=0s", "--dir", dir, "--controller=builtin")
	up.createPlainJob("later")
	up.awaitCompleted(ctx, map[string]int{batchjob.ManagedBy: 2, "": 1})
	up.interrupt(0)
}

func TestTheAuditCatchesTheBuiltInControllerMakingASurplusPod(t *testing.T) {
	t.Parallel()
	history := filepath.Join(t.TempDir(), "history.jsonl")
	up := startUp(t, "--simulate", "--simulate-duration=forever", "--controller=builtin",
		"--faults=lost-reply=1,lag:pods=4s", "--history", history)
	// The built-in controller retries a create after 1 second, and again after 2 more.
	up.createPlainJob("once")
	check(t, eventually(t.Context(), func() error {
		if pods := listAll(t, up.client.CoreV1().Pods("default").List).Items; len(pods) < 2 {
			return fmt.Errorf("there are %d pods", len(pods))
		}
		return nil
	}))
	const finding = `Broken promise 1, no surplus pod: pod once-\w{5} was made although the Job had its 1 pods\n` +
		`  #\d+ \w+ Pod default/once-`
	up.interrupt(4)
	up.awaitOutput(finding)
	again := startMuster(t, "", "audit", history)
	again.awaitExit(4)
	again.awaitOutput(finding)
}
