//go:build linux

package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
)

// suppliesVariable is set only for the process in a suite's own network.
const suppliesVariable = "MUSTER_TEST_SUPPLIES"

// Supplies returns the folder that was given to RerunInOwnNetwork, or "" in the process that has yet to call that.
func Supplies() string { return os.Getenv(suppliesVariable) }

// RerunInOwnNetwork runs the tests in a network that has only loopback. They are also the first process of a PID
// namespace, so the kernel ends all that they have started, however they end.
func RerunInOwnNetwork(supplies string) error {
	// The signal for the parent's death comes when the thread that started the child ends.
	runtime.LockOSThread()
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), suppliesVariable+"="+supplies, "TMPDIR="+supplies)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the tests, in user, network and PID namespaces of their own: %w", err)
	}
	return nil
}

// RaiseLoopback refuses any network but a new one.
func RaiseLoopback() (netlink.Link, error) {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return nil, err
	}
	if loopback.Attrs().Flags&net.FlagUp != 0 {
		return nil, errors.New("the suite runs only in a new network, so unset " + suppliesVariable)
	}
	return loopback, netlink.LinkSetUp(loopback)
}
