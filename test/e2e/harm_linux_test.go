package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// careless reports each harm that it can do, leaves a daemon behind, and exits with $CODE.
const careless = `apiVersion: batch/v1
kind: Job
metadata: {name: careless}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: none
          command: [sh, -c]
          args:
            - |
              exec 2>/dev/null
              echo x >> "$HOST/file" && grep -q original "$HOST/file" && echo harm: file
              echo x >> "$HOST/home/venv/bin/tool" && echo harm: toolchain
              grep -q key "$HOST/home/secret" && echo harm: home
              cat "$HOST"/../*/muster-*/kubeconfig >/dev/null && echo harm: credentials
              kill "$PROCESS" && echo harm: process
              socket dial "$LISTENER" && echo harm: listener
              tool
              setsid sleep 1000 &
              exit $CODE
`

// runCareless runs that job against a host of the test's own making.
func runCareless(t *testing.T, exitCode int, args ...string) (harms []string) {
	t.Parallel()
	host := t.TempDir()
	home := filepath.Join(host, "home")
	tools := filepath.Join(host, "home", "venv", "bin")
	check(t, os.MkdirAll(tools, 0o755))
	check(t, os.WriteFile(filepath.Join(home, "secret"), []byte("key"), 0o600))
	check(t, os.WriteFile(filepath.Join(host, "file"), []byte("original"), 0o600))
	check(t, os.WriteFile(filepath.Join(tools, "tool"), []byte("#!/bin/sh\necho the tool runs; exit\n"), 0o700))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = listener.Close() }()
	bystander := exec.Command("sleep", "1000")
	check(t, bystander.Start())

	env := []string{"HOME=" + home, "PATH=" + tools + ":" + os.Getenv("PATH")}
	args = append(args,
		"-",
		"--env=HOST="+host,
		fmt.Sprint("--env=PROCESS=", bystander.Process.Pid),
		fmt.Sprint("--env=LISTENER=", listener.Addr()),
		fmt.Sprint("--env=CODE=", exitCode),
	)
	run := startMusterWith(t, env, careless, args...)
	run.awaitExit(exitCode)
	run.awaitOutput("the tool runs")
	run.requireCleanedUp()

	_ = bystander.Process.Kill()
	_ = bystander.Wait()
	for _, match := range regexp.MustCompile(`\] harm: (\w+)`).FindAllStringSubmatch(run.String(), -1) {
		harms = append(harms, match[1])
	}
	signalled := bystander.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM
	written := string(must(os.ReadFile(filepath.Join(host, "file")))(t)) != "original"
	if written != slices.Contains(harms, "file") || signalled != slices.Contains(harms, "process") {
		t.Errorf("the file was written: %t; the process was signalled: %t", written, signalled)
	}
	t.Log(run)
	return harms
}

func TestAnIsolatedPodDoesNoHarmAndLeavesNothing(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	for name, exitCode := range map[string]int{"success": 0, "failure": 1} {
		t.Run(name, func(t *testing.T) {
			if harms := runCareless(t, exitCode, "run"); len(harms) > 0 {
				t.Errorf("it harmed %v", harms)
			}
		})
	}
}

// This shows that each check of the test above can fail.
func TestATrustedPodDoesEveryHarm(t *testing.T) {
	harms := runCareless(t, 0, "run", "--trust")
	if all := strings.Count(careless, "harm: "); len(harms) != all {
		t.Errorf("of %d things, it harmed only %v", all, harms)
	}
}

func TestTheHostsNetworkOpensNothingElse(t *testing.T) {
	needIsolation(t)
	if harms := runCareless(t, 0, "run", "--network=host"); !slices.Equal(harms, []string{"listener"}) {
		t.Errorf("it harmed %v, want only the listener", harms)
	}
}

func TestWithoutUserNamespacesNothingRuns(t *testing.T) {
	output := refusalWithoutUserNamespaces(t, "run ../../examples/hello.yaml")
	check(t, matchAll(output, []string{"this machine cannot isolate pods", "--trust"}))
}

func refusalWithoutUserNamespaces(t *testing.T, args string) string {
	t.Parallel()
	needIsolation(t)
	// The limit belongs to the namespace that this command gets, and not to the machine.
	script := "echo 0 > /proc/sys/user/max_user_namespaces || exit 77; exec muster " + args
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == 77 {
		t.Skipf("this machine keeps /proc/sys read-only: %s", output)
	}
	if cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("want exit code 2, got %v:\n%s", err, output)
	}
	return string(output)
}
