package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/follow"
)

func newWaitCommand() *cobra.Command {
	var f jobFlags
	var output format
	var timeout time.Duration
	var options follow.Options
	cmd := &cobra.Command{
		Use:   "wait [TYPE/]NAME...",
		Short: "Wait until jobs have succeeded or failed",
		Long: `Wait returns when all the jobs have finished, whichever way.

Exit codes: 0 all succeeded, 1 a job failed or was deleted, 2 bad usage or no such job, 3 timed out,
5 the cluster cannot be reached.`,
		Example: "  muster wait train --timeout 1h",
		RunE: coded(func(cmd *cobra.Command, args []string) error {
			if timeout < 0 {
				return usageError("--timeout is negative")
			}
			waiting, cancel := withTimeout(cmd.Context(), timeout)
			defer cancel()
			cmd.SetContext(waiting)
			client, found, err := f.findSome(cmd, args)
			if err != nil {
				return blameContext(waiting, err)
			}
			for _, job := range found {
				if err := job.RefuseGroup("wait"); err != nil {
					return fmt.Errorf("%s: %w", job.Title(), err)
				}
				if job.Kind.Recurs() {
					return usageError("%s never ends; wait for one of its jobs", job.Title())
				}
			}
			display := follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), "")
			follower := follow.New(client, display, options)
			if err := follower.Attach(waiting, found); err != nil {
				return blameContext(waiting, err)
			}
			ended := follower.Wait(waiting)
			jobs := follower.Finish(waiting)
			display.Summarise(jobs, time.Now())
			if err := printFollowed(cmd.OutOrStdout(), &output, jobs); err != nil {
				return err
			}
			return resultOf(jobs, ended)
		}),
	}
	f.addForAction(cmd)
	output.addTo(cmd, "json", "yaml")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long (default: never)")
	cmd.Flags().BoolVar(&options.FailFast, "fail-fast", false, "return at the first job that fails")
	return cmd
}

// withTimeout ends the context with exit code 3. A timeout of 0 means never.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	timedOut := exitError{code: exitUnfinished, cause: fmt.Errorf("timed out after %s", timeout)}
	return context.WithTimeoutCause(ctx, timeout, timedOut)
}
