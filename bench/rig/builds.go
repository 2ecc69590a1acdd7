package rig

import (
	"context"
	"flag"
	"os/exec"
	"slices"
)

// OtherBuild is the name under which tables show the build of -against.
const OtherBuild = "Other build"

// AgainstFlag declares the flag that adds another build to a benchmark. Its value is empty if there is none.
func AgainstFlag() *Binaries {
	var folder Binaries
	flag.StringVar((*string)(&folder), "against", "", "also measure the muster-controller in this folder")
	return &folder
}

// Process is a running controller.
type Process struct {
	PID int
	// Kill returns when the process is gone.
	Kill func()
}

// StartController starts the build's controller. It passes on the benchmark's own arguments too.
func (b Binaries) StartController(ctx context.Context, kubeconfig string, flags ...string) (Process, error) {
	own := []string{"--kubeconfig", kubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0"}
	cmd := exec.CommandContext(ctx, b.Path("muster-controller"), slices.Concat(own, flags, flag.Args())...)
	if err := cmd.Start(); err != nil {
		return Process{}, err
	}
	kill := func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return Process{PID: cmd.Process.Pid, Kill: kill}, nil
}
