package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/local/cluster"
)

type exitCode int

const (
	exitOK exitCode = iota
	exitFailed
	exitUsage
	exitUnfinished
	exitPromiseBroken
	exitInternal
	exitSignalBase exitCode = 128
)

var errInterrupted = errors.New("interrupted")

// exitError ends the program with a code. Its cause is nil if the command has printed all that there is to say.
type exitError struct {
	code  exitCode
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func (e exitError) Unwrap() error { return e.cause }

func usageError(format string, args ...any) error {
	return exitError{code: exitUsage, cause: fmt.Errorf(format, args...)}
}

// coded gives every error of a command its exit code.
func coded(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		err := blameContext(ctx, run(cmd, args))
		if _, has := errors.AsType[exitError](err); has || err == nil {
			return err
		}
		if lostReader(err) {
			return exitError{code: exitNoReader}
		}
		_, badFolder := errors.AsType[cluster.FolderError](err)
		_, badRequest := errors.AsType[jobs.UsageError](err)
		if badFolder || badRequest {
			return exitError{code: exitUsage, cause: err}
		}
		return exitError{code: exitInternal, cause: err}
	}
}

// blameContext replaces an error that comes from the end of ctx by the reason for that end.
func blameContext(ctx context.Context, err error) error {
	if _, has := errors.AsType[exitError](err); err != nil && !has && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
