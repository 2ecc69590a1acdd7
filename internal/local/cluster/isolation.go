package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"muster.dev/muster/internal/local/sandbox"
)

// TryIsolation returns why this machine cannot isolate pods, or nil. Only trying tells.
func TryIsolation(ctx context.Context, executable string) error {
	dir, err := os.MkdirTemp("", "muster-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cmd := exec.CommandContext(ctx, executable, ChildCommand, string(Sandbox), dir)
	cmd.SysProcAttr = sandbox.Enter()
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	switch output, err := cmd.CombinedOutput(); {
	case err == nil:
		return nil
	case len(output) > 0:
		return errors.New(strings.Split(string(output), "\n")[0])
	default:
		return fmt.Errorf("make a user namespace: %w", err)
	}
}
