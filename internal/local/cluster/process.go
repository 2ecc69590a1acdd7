package cluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"muster.dev/muster/internal/local/sandbox"
)

// Process is a running component.
type Process struct {
	name     string
	cmd      *exec.Cmd
	lifeline io.Closer
	stopping atomic.Bool
	exited   chan struct{}
}

// launch describes a component to start.
type launch struct {
	// name is that of its log file.
	name    string
	program Program
	args    []string
	stdout  io.Writer
	// inherit become the process's files from number 3 on.
	inherit  []*os.File
	isolated bool
}

func (c *Cluster) start(l launch) (*Process, error) {
	logPath := c.folder.path("logs", l.name+".log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(c.options.Executable, append([]string{ChildCommand, string(l.program)}, l.args...)...)
	cmd.Dir = c.folder.root
	cmd.Stdout = l.stdout
	cmd.Stderr = log
	if c.options.Logs != nil {
		cmd.Stderr = io.MultiWriter(log, c.options.Logs)
	}
	cmd.ExtraFiles = l.inherit
	start := startOnHost
	if l.isolated {
		start = sandbox.Start
	}
	p := &Process{name: l.name, cmd: cmd, exited: make(chan struct{})}
	p.lifeline, err = start(cmd)
	if err != nil {
		_ = log.Close()
		return nil, fmt.Errorf("start %s: %w", l.name, err)
	}
	go func() {
		_ = cmd.Wait()
		_ = log.Close()
		if !p.stopping.Load() {
			c.fail(fmt.Errorf("%s stopped unexpectedly (%s):\n%s", l.name, cmd.ProcessState, lastLines(logPath)))
		}
		close(p.exited)
	}()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = append(c.processes, p)
	return p, nil
}

// startOnHost returns the command's standard input.
func startOnHost(cmd *exec.Cmd) (io.WriteCloser, error) {
	// In a group of its own, it is spared the terminal's Ctrl-C and stopped in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return input, cmd.Start()
}

// Kill ends the process as a crash would, and waits until it is gone.
func (p *Process) Kill() { p.signalAndWait(syscall.SIGKILL) }

// Terminate asks the process to end, and waits until it has.
func (p *Process) Terminate() { p.signalAndWait(syscall.SIGTERM) }

func (p *Process) signalAndWait(signal os.Signal) {
	p.stopping.Store(true)
	_ = p.cmd.Process.Signal(signal)
	<-p.exited
}

// PID returns the ID of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// PIDs returns the ID of each component's latest process.
func (c *Cluster) PIDs() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := map[string]int{}
	for _, p := range c.processes {
		ids[p.name] = p.PID()
	}
	return ids
}

func lastLines(path string) string {
	const keep = 10
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
