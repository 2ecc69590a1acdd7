package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/install"
)

// waitFlags say whether install waits for the controller, and how long.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, "return only when every replica is ready and one of them leads")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long --wait waits, or 0 for no limit")
}

func (f *waitFlags) validate(cmd *cobra.Command) error {
	switch {
	case f.timeout < 0:
		return usageError("--timeout is negative")
	case cmd.Flags().Changed("timeout") && !f.wait:
		return usageError("--timeout needs --wait")
	default:
		return nil
	}
}

// report says whether the controller is ready. Only with --wait is it an error if it is not.
func (f *waitFlags) report(ctx context.Context, c install.Cluster) error {
	if f.wait {
		return f.await(ctx, c)
	}
	switch state, err := c.Readiness(ctx); {
	case err != nil:
		c.Say("Whether the controller is ready is not known: %v", err)
	case state.Ready:
		c.Say("The controller is ready: %s.", state.Summary)
	default:
		c.Say("The controller is not ready yet: %s.", state.Summary)
		c.Say("'muster install --wait' waits until it is, or says why it is not.")
	}
	return nil
}

func (f *waitFlags) await(ctx context.Context, c install.Cluster) error {
	ctx, cancel := withTimeout(ctx, f.timeout)
	defer cancel()
	c.Say("Waiting for the controller.")
	state := c.AwaitReady(ctx)
	if !state.Ready {
		exit, _ := errors.AsType[exitError](context.Cause(ctx))
		exit.cause = fmt.Errorf("%w, and the controller is not ready: %s", exit.cause, state)
		return exit
	}
	c.Say("The controller is ready: %s.", state.Summary)
	return nil
}
