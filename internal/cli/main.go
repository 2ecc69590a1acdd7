// Package cli is the muster command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"muster.dev/muster/internal/controller"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/terminal"
)

// Main runs the muster binary and returns its exit code. controlPlane is passed in so
// that this package, and its tests, need not link Kubernetes' servers.
func Main(controlPlane func() cluster.Programs) int {
	if len(os.Args) > 1 && os.Args[1] == cluster.ChildCommand {
		programs := controlPlane()
		programs[cluster.Node] = node.Main
		programs[cluster.Sandbox] = node.TryMain
		programs[cluster.MusterController] = func(ctx context.Context, args []string) error {
			dropGlobalFlags()
			return cluster.RunCommand(ctx, controller.NewCommand(), args)
		}
		return cluster.RunChild(programs, os.Args[2:])
	}
	dropGlobalFlags()
	klog.SetLogger(logr.Discard())
	cmd, err := newRoot().ExecuteContextC(untilSignal())
	if err == nil {
		return int(exitOK)
	}
	exit, coded := errors.AsType[exitError](err)
	if !coded {
		// Only cobra's own errors, about flags and arguments, come without a code.
		exit = exitError{exitUsage, fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "muster:", terminal.PlainLines(exit.Error()))
	}
	return int(exit.code)
}

// dropGlobalFlags keeps cobra from offering the flags that Kubernetes' packages register when they are linked.
func dropGlobalFlags() { pflag.CommandLine = pflag.NewFlagSet("muster", pflag.ContinueOnError) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "muster",
		Short:         "Run batch jobs on Kubernetes, or on this machine without a cluster",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newRunCommand(), newUpCommand(), newProxyCommand(), newAuditCommand(), newManifestsCommand(), newVersionCommand())
	return root
}

// untilSignal returns a context that the first signal ends. A second one ends the
// process, whose children then clean up by themselves.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A reader that goes away, as in "muster run | head", must not cost us the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		received := (<-signals).(syscall.Signal)
		signal.Reset(syscall.SIGINT, syscall.SIGTERM)
		cancel(exitError{exitSignalBase + exitCode(received), errInterrupted})
	}()
	return ctx
}
