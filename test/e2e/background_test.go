package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// background is a program that a test talks to while it runs.
type background struct {
	t   *testing.T
	cmd *exec.Cmd
	// temp is its TMPDIR.
	temp string

	mu     sync.Mutex
	output bytes.Buffer
}

func startMuster(t *testing.T, input string, args ...string) *background {
	return startMusterWith(t, nil, input, args...)
}

func startMusterWith(t *testing.T, env []string, input string, args ...string) *background {
	cmd := exec.CommandContext(t.Context(), "muster", args...)
	cmd.Env = env
	cmd.Stdin = strings.NewReader(input)
	return startProgram(t, cmd)
}

// startProgram adds the command's variables to those of the test.
func startProgram(t *testing.T, cmd *exec.Cmd) *background {
	b := &background{t: t, cmd: cmd, temp: t.TempDir()}
	cmd.Env = slices.Concat(os.Environ(), cmd.Env, []string{"TMPDIR=" + b.temp})
	cmd.Stdout = b
	cmd.Stderr = b
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return b
}

func (b *background) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.Write(data)
}

func (b *background) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.String()
}

// awaitOutput returns the groups of the first match.
func (b *background) awaitOutput(pattern string) (groups []string) {
	b.t.Helper()
	check(b.t, eventually(b.t.Context(), func() error {
		groups = regexp.MustCompile(pattern).FindStringSubmatch(b.String())
		if groups == nil {
			return fmt.Errorf("the output does not match %q:\n%s", pattern, b)
		}
		return nil
	}))
	return groups[1:]
}

func (b *background) awaitExit(want int) {
	b.t.Helper()
	_ = b.cmd.Wait()
	if got := b.cmd.ProcessState.ExitCode(); got != want {
		b.t.Fatalf("the exit code is %d, want %d:\n%s", got, want, b)
	}
}

func (b *background) interrupt(wantExit int) {
	b.t.Helper()
	check(b.t, b.cmd.Process.Signal(os.Interrupt))
	b.awaitExit(wantExit)
}
