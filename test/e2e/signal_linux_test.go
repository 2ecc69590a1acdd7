package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

// The daemon leaves the pod's process group and session, and ignores requests to stop.
const lingering = `{apiVersion: batch/v1, kind: Job, metadata: {name: linger}, spec: {template: {spec: {
  restartPolicy: Never,
  containers: [{name: main, image: none, command: [sh, -c, "trap 'echo asked to stop; exit 1' TERM;
    setsid sh -c 'trap \"\" TERM; echo daemon is up; exec sleep 1000' & wait"]}]}}}}`

// processes returns what is running of all that the command started. Each of those has its folder in a variable or a
// mount.
func (b *background) processes() (running []procfs.Proc) {
	for _, process := range must(procfs.AllProcs())(b.t) {
		variables, _ := process.Environ()
		mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", process.PID))
		if strings.Contains(fmt.Sprint(variables, string(mounts)), filepath.Base(filepath.Dir(b.temp))) {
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

func startLingering(t *testing.T, args ...string) *background {
	t.Parallel()
	run := startMuster(t, lingering, append([]string{"run", "-"}, args...)...)
	run.awaitOutput("daemon is up")
	check(t, eventually(t.Context(), func() error {
		if !slices.ContainsFunc(run.processes(), isSleep) {
			return errors.New("the test cannot see the pod's processes")
		}
		return nil
	}))
	return run
}

func isSleep(process procfs.Proc) bool {
	name, _ := process.Comm()
	return name == "sleep"
}

func inEachMode(t *testing.T, test func(run *background)) {
	t.Parallel()
	t.Run("trusted", func(t *testing.T) { test(startLingering(t, "--trust")) })
	t.Run("isolated", func(t *testing.T) {
		needIsolation(t)
		test(startLingering(t))
	})
}

func (b *background) requireCleanedUp() {
	b.t.Helper()
	check(b.t, b.checkNoProcess())
	if left := must(os.ReadDir(b.temp))(b.t); len(left) > 0 {
		b.t.Errorf("these files are left: %v", left)
	}
}

func TestCtrlCStopsPodsGracefullyAndLeavesNothing(t *testing.T) {
	inEachMode(t, func(run *background) {
		run.interrupt(130)
		run.awaitOutput(`(?s)asked to stop.*Job linger: Unfinished.*interrupted`)
		run.requireCleanedUp()
	})
}

func TestNoProcessOutlivesSIGKILL(t *testing.T) {
	inEachMode(t, func(run *background) {
		check(run.t, run.cmd.Process.Kill())
		check(run.t, eventually(run.t.Context(), run.checkNoProcess))
	})
}

func TestAComponentThatDiesIsMustersOwnError(t *testing.T) {
	run := startLingering(t, "--trust")
	for _, process := range run.processes() {
		if args, _ := process.CmdLine(); slices.Contains(args, "kube-apiserver") {
			check(t, syscall.Kill(process.PID, syscall.SIGKILL))
		}
	}
	run.awaitExit(5)
	run.awaitOutput("kube-apiserver stopped unexpectedly")
	run.requireCleanedUp()
}
