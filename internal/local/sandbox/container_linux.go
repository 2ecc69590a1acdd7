package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"muster.dev/muster/internal/local/sandbox/pause"
)

// capabilities are those of a container runtime's default that mean something here. None can undo a mount.
var capabilities = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
	unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW, unix.CAP_SYS_CHROOT,
}

// Container is a thread of this process that has moved into new namespaces. What it
// starts inherits them, so no program has to be run to set a container up or to enter it.
type Container struct {
	work   chan func()
	closed chan struct{}
	// lifeline keeps the container's first process alive. When that ends, the kernel kills all others.
	lifeline *os.File
}

// Open makes a container without processes of its own.
func (p *Pod) Open(spec Spec) (*Container, error) {
	c := &Container{work: make(chan func()), closed: make(chan struct{})}
	onThread(func() {
		for {
			select {
			case f := <-c.work:
				f()
			case <-c.closed:
				return
			}
		}
	})
	if err := c.Do(func() error { return c.enter(p, spec) }); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Do calls f in the container: the paths that it opens and the processes that it starts are the container's.
func (c *Container) Do(f func() error) error {
	done := make(chan error, 1)
	select {
	case c.work <- func() { done <- f() }:
		return <-done
	case <-c.closed:
		return errors.New("the container has ended")
	}
}

// Close kills all that runs in the container.
func (c *Container) Close() {
	close(c.closed)
	_ = c.lifeline.Close()
}

func (c *Container) enter(p *Pod, spec Spec) error {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWPID); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	for _, namespace := range p.namespaces {
		if err := unix.Setns(int(namespace.Fd()), 0); err != nil {
			return os.NewSyscallError("setns", err)
		}
	}
	root, err := buildRoot(spec)
	if err != nil {
		return err
	}
	if err := c.startPause(root); err != nil {
		return err
	}
	if err := protectKernel(root); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(spec.Hostname)); err != nil {
		return os.NewSyscallError("sethostname", err)
	}
	if err := pivot(root); err != nil {
		return err
	}
	if err := checkWorkDir(spec.WorkDir); err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil || spec.AllowPrivilegeEscalation {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

// protectKernel covers the files that would let a pod change the host's kernel, if the user is root.
func protectKernel(root string) error {
	var errs []error
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs"} {
		if path := root + "/proc/" + name; exists(path) {
			errs = append(errs, bind(path, path), makeReadOnly(path, unix.AT_RECURSIVE))
		}
	}
	return errors.Join(errs...)
}

func (c *Container) startPause(root string) error {
	input, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	c.lifeline = lifeline
	defer func() { _ = input.Close() }()
	replies, output, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = replies.Close() }()
	_, err = syscall.ForkExec("/proc/self/exe", []string{pause.Name}, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{pause.RootVariable + "=" + root},
		Files: []uintptr{input.Fd(), output.Fd(), output.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	errno := []byte{0}
	err = errors.Join(err, output.Close())
	if err == nil {
		_, err = io.ReadFull(replies, errno)
	}
	if err != nil {
		return fmt.Errorf("start the container's first process: %w", err)
	}
	if errno[0] != 0 {
		return os.NewSyscallError("mount /proc", syscall.Errno(errno[0]))
	}
	return nil
}

// pivot leaves the host's root on top of the new one, from where it can be taken off.
func pivot(root string) error {
	if err := errors.Join(unix.Chdir(root), unix.PivotRoot(".", ".")); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

// checkWorkDir finds the links that pass through /proc/self only now that /proc is mounted. They lead nowhere for
// this thread, which is not in the container's PID namespace, but would lead a new process to the node's open folders.
func checkWorkDir(dir string) error {
	if _, err := os.Stat(filepath.Join("/", dir)); err != nil {
		return fmt.Errorf("the working directory leads into /proc, or through a folder that is missing: %w", err)
	}
	return nil
}

func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if slices.Contains(capabilities, capability) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			// The kernel has no further capability.
			return nil
		}
		if err != nil {
			return os.NewSyscallError("drop capabilities", err)
		}
	}
}
