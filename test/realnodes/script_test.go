//go:build realnodes && linux

package realnodes

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/install"
)

// play runs a script of testdata.
func (b *bed) play(t *testing.T, name string) {
	// A script that fails ends the test by a call that returns to no one.
	defer b.describeFailure(t)
	testscript.RunT(inTurn{T: t}, testscript.Params{
		Files:               []string{"testdata/" + name + ".txtar"},
		RequireExplicitExec: true,
		Deadline:            time.Now().Add(2 * patience),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", strings.Join([]string{supply(), supply("guest"), env.Getenv("PATH")}, ":"))
			env.Setenv("KUBECONFIG", b.Kubeconfig())
			env.Setenv("KUBECACHEDIR", b.Path("cache"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"until":       until,
			"exits":       exits,
			"console":     b.console,
			"power-off":   b.powerOff,
			"kill-leader": b.killLeader,
		},
	})
}

// inTurn runs a script as the test itself, where testscript would make it a parallel subtest.
type inTurn struct{ *testing.T }

func (inTurn) Parallel() {}

func (t inTurn) Run(_ string, script func(testscript.T)) { script(t) }

// Verbose is false so that a script shows only its steps and their times, unless it fails.
func (inTurn) Verbose() bool { return false }

func (b *bed) describeFailure(t *testing.T) {
	if !t.Failed() {
		return
	}
	for _, args := range []string{
		"get nodes,pods --all-namespaces --output=wide",
		"events --all-namespaces --types=Warning",
		"logs --namespace=muster-system --selector=app.kubernetes.io/name=muster-controller --prefix --tail=30",
	} {
		cmd := exec.Command(supply("guest", "kubectl"), strings.Fields(args+" --request-timeout=30s")...)
		cmd.Env = []string{"KUBECONFIG=" + b.Kubeconfig(), "KUBECACHEDIR=" + b.Path("cache")}
		output, _ := cmd.CombinedOutput()
		t.Logf("kubectl %s\n%s", args, output)
	}
}

// until is "until PATTERN PROGRAM ARGS…", and repeats the program until its output matches.
// Later lines of the script see the output that did.
func until(ts *testscript.TestScript, _ bool, args []string) {
	var output []byte
	ts.Check(eventually(context.Background(), func() error {
		// The shell finds the program on the script's PATH. Unlike ts.Exec, this does not log every attempt.
		cmd := exec.Command("sh", append([]string{"-c", `exec "$@" 2>&1`, "sh"}, args[1:]...)...)
		cmd.Dir = ts.MkAbs(".")
		for _, name := range []string{"PATH", "KUBECONFIG", "KUBECACHEDIR"} {
			cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
		}
		output, _ = cmd.Output()
		return match(args[0], string(output))
	}))
	_, err := ts.Stdout().Write(output)
	ts.Check(err)
}

// exits is "exits CODE PROGRAM ARGS…".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, is := errors.AsType[*exec.ExitError](err); !is || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want the exit code %s", err, args[0])
	}
}

// console is "console NODE COMMAND". It types a command in the virtual machine, and does not wait for it.
func (b *bed) console(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(b.machines[args[0]].typeIn(args[1]))
}

// powerOff is "power-off NODE".
func (b *bed) powerOff(_ *testscript.TestScript, _ bool, args []string) {
	b.machines[args[0]].powerOff()
	delete(b.machines, args[0])
}

// killLeader sends SIGKILL to the replica that holds the lease, and sets $KILLED to the name of its pod.
func (b *bed) killLeader(ts *testscript.TestScript, _ bool, _ []string) {
	ctx := context.Background()
	lease, err := b.client.CoordinationV1().Leases(install.Namespace).Get(ctx, install.Name, metav1.GetOptions{})
	ts.Check(err)
	name, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	pod, err := b.client.CoreV1().Pods(install.Namespace).Get(ctx, name, metav1.GetOptions{})
	ts.Check(err)
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	ts.Check(b.machines[pod.Spec.NodeName].typeIn("ctr --namespace k8s.io tasks kill --signal KILL " + container))
	ts.Setenv("KILLED", name)
}
