package cluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"muster.dev/muster/internal/local/sandbox"
	"muster.dev/muster/internal/local/scratch"
)

// TryIsolation returns why this machine cannot isolate pods, or nil. Only trying tells.
func TryIsolation(ctx context.Context, executable string) error {
	dir, err := scratch.New()
	if err != nil {
		return err
	}
	defer func() { _ = dir.Remove() }()
	cmd := exec.CommandContext(ctx, executable, ChildCommand, string(Sandbox), dir.Path)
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
