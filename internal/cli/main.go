// Package cli is the muster command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"muster.dev/muster/internal/controller"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/image"
	"muster.dev/muster/internal/local/node"
	"muster.dev/muster/internal/local/results"
	"muster.dev/muster/internal/terminal"
)

// Main runs the muster binary and returns its exit code. controlPlane is passed in so
// that this package, and its tests, need not link Kubernetes' servers.
func Main(controlPlane func() cluster.Programs) int {
	if len(os.Args) > 1 && os.Args[1] == cluster.ChildCommand {
		programs := controlPlane()
		programs[cluster.Node] = node.Main
		programs[cluster.Sandbox] = node.TryMain
		programs[cluster.Unpacker] = image.UnpackMain
		programs[cluster.Saver] = results.SaveMain
		programs[cluster.MusterController] = func(ctx context.Context, args []string) error {
			dropGlobalFlags()
			return cluster.RunCommand(ctx, controller.NewCommand(), args)
		}
		return cluster.RunChild(programs, os.Args[2:])
	}
	dropGlobalFlags()
	klog.SetLogger(logr.Discard())
	cmd, err := calledAs(os.Args[0], NewCommand()).ExecuteContextC(untilSignal())
	if err == nil {
		return int(exitOK)
	}
	exit, coded := errors.AsType[exitError](err)
	if !coded {
		// Only cobra's own errors, about flags and arguments, come without a code.
		exit = exitError{code: exitUsage, cause: fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())}
	}
	if exit.cause != nil {
		fmt.Fprintln(os.Stderr, "muster:", terminal.PlainLines(exit.Error()))
	}
	return int(exit.code)
}

// dropGlobalFlags keeps cobra from offering the flags that Kubernetes' packages register when they are linked.
func dropGlobalFlags() { pflag.CommandLine = pflag.NewFlagSet("muster", pflag.ContinueOnError) }

// NewCommand returns the muster command.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "muster",
		Short:         "Run batch jobs on Kubernetes, or on this machine without a cluster",
		Example:       "  muster run job.yaml",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("On this machine:", newRunCommand(), newUpCommand(), newImagesCommand())
	group(
		"Jobs on a cluster:",
		newSubmitCommand(),
		newListCommand(),
		newWhyCommand(),
		newLogsCommand(),
		newWaitCommand(),
		newSuspendCommand(),
		newResumeCommand(),
		newDeleteCommand(),
		newQueuesCommand(),
		newPlanCommand(),
	)
	group("Muster on a cluster:", newInstallCommand(), newManifestsCommand(), newDoctorCommand(), newUninstallCommand())
	group("Faults and histories:", newProxyCommand(), newAuditCommand(), newReportCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// calledAs adapts the command to the names under which kubectl looks for a plugin and its completions.
func calledAs(program string, root *cobra.Command) *cobra.Command {
	switch filepath.Base(program) {
	case "kubectl-muster":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl muster"}
	case "kubectl_complete-muster":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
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
		cancel(exitError{code: exitSignalBase + exitCode(received), cause: errInterrupted})
	}()
	return ctx
}
