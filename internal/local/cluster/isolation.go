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
	var output strings.Builder
	cmd.Stderr = &output
	if _, err := sandbox.Start(cmd); err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	err = cmd.Wait()
	if err != nil && output.Len() > 0 {
		cause, _, _ := strings.Cut(output.String(), "\n")
		return errors.New(cause)
	}
	return err
}
