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

// background is a muster command that a test talks to while it runs.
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
	b := &background{t: t, cmd: exec.CommandContext(t.Context(), "muster", args...), temp: t.TempDir()}
	b.cmd.Env = slices.Concat(os.Environ(), env, []string{"TMPDIR=" + b.temp})
	b.cmd.Stdin, b.cmd.Stdout, b.cmd.Stderr = strings.NewReader(input), b, b
	check(t, b.cmd.Start())
	t.Cleanup(func() { _ = b.cmd.Wait() })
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
