//go:build linux

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Go runs the go command in a folder, and returns what it prints.
func Go(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(output)), nil
}

// Start runs a program until the test ends, and returns its process ID. Its log is an artifact of the test.
func Start(t *testing.T, kubeconfig, program string, flags ...string) int {
	log, err := os.Create(filepath.Join(t.ArtifactDir(), filepath.Base(program)+".log"))
	Check(t, err)
	cmd := exec.CommandContext(t.Context(), program, flags...)
	// Other variables could turn on webhooks, or name another cluster.
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig}
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = log.Close()
	})
	return cmd.Process.Pid
}
