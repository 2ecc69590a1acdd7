//go:build release

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/restapi"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/test/script"
)

// firstRelease is the oldest commit from which an upgrade must work.
const firstRelease = "a0f4d00"

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	source := buildFirstRelease(t)
	u := startUpgrade(t, source)
	old, terminateOld := u.startOldReplica(source)
	u.await(old.metrics, leading)
	u.play("under the first release")
	u.wantCleanAudit()
	u.play("where the jobs stand")

	u.run("", "muster install --image "+testImage)
	u.play("the old leader goes on under the new CRDs and rights")
	current := u.startReplica()
	u.await(current.health, "^ok ok$")
	u.await(current.metrics, `^muster_leader 0$`)
	// Frozen, the new replica cannot take the lease before the pods have ended.
	check(t, syscall.Kill(current.PID(), syscall.SIGSTOP))
	check(t, terminateOld())
	u.play("while no replica leads")
	check(t, syscall.Kill(current.PID(), syscall.SIGCONT))
	u.await(current.metrics, leading)
	u.wantCleanAudit()
	u.play("where the jobs stand")

	u.play("under this release")
	u.wantCleanAudit()
	u.play("how the jobs end")
	u.wantNoMissingRight()
	u.run("", "muster doctor", `^rights +ok`, `^leader +ok`)
}

// buildFirstRelease returns a folder with that commit's files, and its muster-controller among them.
// The build has the flags of this test's, so it compiles only what the two do not share.
func buildFirstRelease(t *testing.T) string {
	source := t.TempDir()
	archive := filepath.Join(t.TempDir(), "source.tar")
	output, err := exec.Command("git", "-C", "../..", "archive", "--output", archive, firstRelease).CombinedOutput()
	if err != nil {
		t.Fatalf("this test needs git and the commit %s; in a shallow clone, run 'git fetch --unshallow': %v\n%s",
			firstRelease, err, output)
	}
	for _, command := range [][]string{{"tar", "xf", archive}, {"go", "build", "./cmd/muster-controller"}} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = source
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
	return source
}

// upgrade is a cluster whose users and kubelets follow testdata/install/upgrade.txt.
type upgrade struct {
	*installation
	stage *script.Stage
	acts  []script.Scenario
}

func startUpgrade(t *testing.T, source string) *upgrade {
	server := startAPIServer(t,
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		// No kubelet reports that a node is ready.
		"--disable-admission-plugins=TaintNodesByCondition",
		// A change of a CRD ends its watches. Without the cache, the auditor's can resume where they were.
		"--watch-cache=false",
		"--etcd-compaction-interval=0",
	)
	u := &upgrade{
		installation: &installation{t: t, apiServer: server},
		acts:         must(script.Load("testdata/install/upgrade.txt"))(t),
	}
	stock := cluster.ControllerManagerArgs(u.Kubeconfig(), "garbage-collector-controller", "disruption-controller")
	must(u.StartProgram("stock", cluster.ControllerManager, append(stock, cluster.Unthrottled...)...))(t)
	check(t, u.StartScheduler())
	check(t, u.PrepareNamespace(t.Context(), metav1.NamespaceDefault))
	// That release's "muster install" applied these objects as this manager, and it takes far longer to build.
	const apply = "kubectl apply --server-side --field-manager=muster-install --kustomize "
	u.run("", apply+filepath.Join(source, "deploy"))
	u.run("", apply+filepath.Join(source, "deploy", "handover"))
	u.run("", "kubectl wait --for=condition=Established crds --all")
	u.startAudit()
	u.startStage()
	return u
}

func (u *upgrade) startStage() {
	api := must(restapi.New(u.Config, "script"))(u.t)
	u.stage = script.NewStage(api, metav1.NamespaceDefault, anHourAgo)
	u.stage.ManagedBy = batchjob.ManagedBy
	for _, resource := range []*plan.Resource{
		plan.Jobs.Resource,
		plan.VolcanoJobs.Resource,
		plan.LoadTests.Resource,
		plan.PodGuards.Resource,
		plan.Gangs.Resource,
		plan.Pods.Resource,
		plan.Nodes.Resource,
	} {
		observeAll(u.t.Context(), api, resource, u.stage.Observe)
	}
}

// startOldReplica also returns a function that ends the replica as a rollout does.
func (u *upgrade) startOldReplica(source string) (r *replica, terminate func() error) {
	r, args := u.prepareReplica()
	log := must(os.Create(r.logFile))(u.t)
	cmd := exec.CommandContext(u.t.Context(), filepath.Join(source, "muster-controller"), args...)
	cmd.Dir = u.Path(".")
	cmd.Stderr = log
	check(u.t, cmd.Start())
	check(u.t, log.Close())
	return r, func() error {
		check(u.t, cmd.Process.Signal(syscall.SIGTERM))
		return cmd.Wait()
	}
}

func (u *upgrade) play(act string) {
	u.t.Helper()
	ctx := u.t.Context()
	i := slices.IndexFunc(u.acts, func(s script.Scenario) bool { return s.Name == act })
	for _, line := range u.acts[i].Lines {
		if err := repeatLine(ctx, func() error { return u.stage.Do(ctx, line) }); err != nil {
			leader := u.replicas[len(u.replicas)-1]
			u.t.Fatalf("%s: %s: %v\nThe newest replica's log:\n%s", act, line, err, leader.log())
		}
	}
}
