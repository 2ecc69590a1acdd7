package cluster

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// Program is a component that runs as a child process of the muster binary. They cannot
// share one: each installs signal handlers and logging, and exits on errors.
type Program string

// The programs of a local cluster.
const (
	Etcd              Program = "etcd"
	APIServer         Program = "kube-apiserver"
	Scheduler         Program = "kube-scheduler"
	ControllerManager Program = "kube-controller-manager"
	MusterController  Program = "muster-controller"
	JobSet            Program = "jobset-controller"
	Node              Program = "node"
	Sandbox           Program = "sandbox"
	Unpacker          Program = "unpacker"
	Saver             Program = "saver"
)

// Programs maps each program to its main function.
type Programs map[Program]func(ctx context.Context, args []string) error

const (
	// ChildCommand is the first argument of a child process, before the name of its program.
	ChildCommand = "__component"
	// InheritedFD is where a program that serves finds its listener.
	InheritedFD = 3
)

// RunChild is the main function of a child process, and returns its exit code.
//
// The parent holds the other end of standard input and never writes to it. The end of
// that input means that the parent has finished with us or has died, even by SIGKILL.
func RunChild(programs Programs, args []string) int {
	if len(args) == 0 || programs[Program(args[0])] == nil {
		fmt.Fprintln(os.Stderr, "muster starts its components by itself")
		return 2
	}
	program := Program(args[0])
	ctx, orphaned := context.WithCancel(context.Background())
	defer orphaned()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		if program != Node {
			os.Exit(0)
		}
		// Only the node has something to clean up.
		orphaned()
	}()
	if err := programs[program](ctx, args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// RunCommand runs a program that is a cobra command.
func RunCommand(ctx context.Context, cmd *cobra.Command, args []string) error {
	cmd.SetArgs(args)
	return cmd.ExecuteContext(ctx)
}

// SignalReady tells a parent that waits for it that this child can be used.
func SignalReady() { fmt.Println("ready") }
