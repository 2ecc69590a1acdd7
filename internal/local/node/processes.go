package node

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// watchdog leads the process group of a container, and kills it if this process dies
// without the chance to, as by SIGKILL. Its input is a pipe that only we can write to.
const watchdog = `trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0`

type command struct {
	path, dir string
	argv, env []string
	// files are the standard streams, of which nil stands for /dev/null.
	files    [3]*os.File
	terminal bool
	// credential is nil to run as this process does.
	credential *syscall.Credential
}

// processes starts and reaps all children of this process. It must be the only one to
// wait for any, because it also reaps the orphans that pods leave to us.
type processes struct {
	lifeline, lifelineWriter *os.File
	// contained is set if this process is the first of a PID namespace. When it ends, the kernel kills all others.
	contained bool

	// mu keeps a process ID from being reaped, and so reused, while it is being signalled.
	mu     sync.Mutex
	groups map[int]*processGroup
	closed bool
}

// processGroup is a container's main process with all that it starts.
type processGroup struct {
	owner *processes
	// leader is the watchdog, or 0 if there is none.
	leader, main int
	// ended is closed once exitCode is set and the rest of the group has been killed.
	ended    chan struct{}
	exitCode int32
}

func newProcesses(contained bool) (*processes, error) {
	p := &processes{contained: contained, groups: map[int]*processGroup{}}
	var err error
	p.lifeline, p.lifelineWriter, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			p.reap()
		}
	}()
	return p, adoptOrphans()
}

func (p *processes) start(c command) (*processGroup, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = null.Close() }()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the node is shutting down")
	}
	g := &processGroup{owner: p, ended: make(chan struct{})}
	attributes := &syscall.SysProcAttr{Setsid: true, Setctty: c.terminal, Credential: c.credential}
	if !p.contained && !c.terminal {
		dog := command{path: "/bin/sh", argv: []string{"sh", "-c", watchdog}, files: [3]*os.File{p.lifeline}}
		g.leader, err = spawn(dog, null, &syscall.SysProcAttr{Setpgid: true})
		if err != nil {
			return nil, err
		}
		attributes = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader}
	}
	g.main, err = spawn(c, null, attributes)
	if err != nil {
		g.kill()
		return nil, err
	}
	p.groups[g.main] = g
	return g, nil
}

func spawn(c command, null *os.File, attributes *syscall.SysProcAttr) (int, error) {
	var files []uintptr
	for _, file := range c.files {
		files = append(files, cmp.Or(file, null).Fd())
	}
	process := &syscall.ProcAttr{Dir: c.dir, Env: c.env, Files: files, Sys: attributes}
	pid, err := syscall.ForkExec(c.path, c.argv, process)
	if err != nil {
		return 0, &os.PathError{Op: "run", Path: c.path, Err: err}
	}
	return pid, nil
}

func (p *processes) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if g, ok := p.groups[pid]; ok {
			delete(p.groups, pid)
			g.end(status)
		}
	}
}

// end takes the rest of the group down with the main process, as the end of a container does.
func (g *processGroup) end(status syscall.WaitStatus) {
	g.exitCode = int32(status.ExitStatus())
	if status.Signaled() {
		g.exitCode = killedBy(status.Signal())
	}
	g.kill()
	close(g.ended)
}

func (g *processGroup) kill() {
	if g.leader != 0 {
		_ = syscall.Kill(-g.leader, syscall.SIGKILL)
	}
}

// signal reaches only the main process, as in a container.
func (g *processGroup) signal(signal syscall.Signal) {
	g.owner.mu.Lock()
	defer g.owner.mu.Unlock()
	if g.owner.groups[g.main] == g {
		_ = syscall.Kill(g.main, signal)
	}
}

// killAll returns when this process has no children left.
func (p *processes) killAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.contained {
		return
	}
	for _, g := range p.groups {
		g.kill()
		_ = syscall.Kill(g.main, syscall.SIGKILL)
	}
	// The children of a killed process become ours, including those that have left their process group.
	for pids := children(); len(pids) > 0; pids = children() {
		killed := 0
		for _, pid := range pids {
			if err := syscall.Kill(pid, syscall.SIGKILL); err == nil {
				_, _ = syscall.Wait4(pid, nil, 0, nil)
				killed++
			}
		}
		if killed == 0 {
			return
		}
	}
}
