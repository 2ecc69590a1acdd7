package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

// The daemon leaves the pod's process group and session, and ignores requests to stop.
const lingering = `{apiVersion: batch/v1, kind: Job, metadata: {name: linger}, spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: main, image: none, command: [sh, -c, "trap 'echo asked to stop; exit 1' TERM;
    setsid sh -c 'trap \"\" TERM; echo daemon is up; exec sleep 1000' & wait"]}]}}}}`

// processes returns what is running of all that the command started: components and pods work below its TMPDIR.
func (b *background) processes() (running []procfs.Proc) {
	for _, process := range must(procfs.AllProcs())(b.t) {
		if dir, _ := process.Cwd(); strings.HasPrefix(dir, b.temp) {
			running = append(running, process)
		}
	}
	return running
}

func (b *background) checkNoProcess() error {
	for _, process := range b.processes() {
		args, _ := process.CmdLine()
		return fmt.Errorf("%d is still running: %q", process.PID, args)
	}
	return nil
}

func startLingering(t *testing.T) *background {
	t.Parallel()
	run := startMuster(t, lingering, "run", "--trust", "-")
	run.awaitOutput("daemon is up")
	if run.checkNoProcess() == nil {
		t.Fatal("the test cannot see the run's processes")
	}
	return run
}

func (b *background) requireCleanedUp() {
	b.t.Helper()
	check(b.t, b.checkNoProcess())
	if left := must(os.ReadDir(b.temp))(b.t); len(left) > 0 {
		b.t.Errorf("these files are left: %v", left)
	}
}

func TestCtrlCStopsPodsGracefullyAndLeavesNothing(t *testing.T) {
	run := startLingering(t)
	run.interrupt(130)
	run.awaitOutput(`(?s)asked to stop.*Job linger: Unfinished.*interrupted`)
	run.requireCleanedUp()
}

func TestNoProcessOutlivesSIGKILL(t *testing.T) {
	run := startLingering(t)
	check(t, run.cmd.Process.Kill())
	check(t, eventually(t.Context(), run.checkNoProcess))
}

func TestAComponentThatDiesIsMustersOwnError(t *testing.T) {
	run := startLingering(t)
	for _, process := range run.processes() {
		if args, _ := process.CmdLine(); slices.Contains(args, "kube-apiserver") {
			check(t, syscall.Kill(process.PID, syscall.SIGKILL))
		}
	}
	run.awaitExit(5)
	run.awaitOutput("kube-apiserver stopped unexpectedly")
	run.requireCleanedUp()
}
