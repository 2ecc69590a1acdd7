package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"muster.dev/muster/internal/podlog"
)

// hostRuntime runs containers as plain processes of this machine.
type hostRuntime struct {
	dir       string
	client    kubernetes.Interface
	output    func(podlog.Line)
	processes *processes
}

func newHostRuntime(dir string, client kubernetes.Interface, output func(podlog.Line)) (*hostRuntime, error) {
	processes, err := newProcesses()
	return &hostRuntime{dir: dir, client: client, output: output, processes: processes}, err
}

func (h *hostRuntime) scratch(pod *corev1.Pod) string { return filepath.Join(h.dir, string(pod.UID)) }

func (h *hostRuntime) start(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (runningContainer, error) {
	declared, err := envResolver{h.client, pod, container}.resolve(ctx)
	if err != nil {
		return nil, configError{err}
	}
	command, err := h.command(pod, container, declared)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	group, err := h.processes.start(command, writer)
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	running := &hostContainer{group: group, exit: make(chan int32, 1)}
	go running.relay(reader, podlog.SourceOf(pod, container.Name), h.output)
	return running, nil
}

func (h *hostRuntime) command(pod *corev1.Pod, container *corev1.Container, declared variables) (command, error) {
	if len(container.Command) == 0 {
		return command{}, errors.New("the container has no command, and its image's entrypoint is unknown because images are not pulled")
	}
	home := h.scratch(pod)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return command{}, err
	}
	c := command{dir: home}
	// The folder of an image is seldom on the host, and is not ours to create there.
	if info, err := os.Stat(container.WorkingDir); err == nil && info.IsDir() {
		c.dir = container.WorkingDir
	}
	env := inherited()
	env["HOME"], env["HOSTNAME"] = home, cmp.Or(pod.Spec.Hostname, pod.Name)
	maps.Copy(env, declared)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.env = append(c.env, name+"="+env[name])
	}
	for _, arg := range slices.Concat(container.Command, container.Args) {
		c.argv = append(c.argv, declared.expand(arg))
	}
	var err error
	c.path, err = LookPath(c.argv[0], env["PATH"], c.dir)
	return c, err
}

func (h *hostRuntime) release(pod *corev1.Pod) {
	if err := os.RemoveAll(h.scratch(pod)); err != nil {
		klog.ErrorS(err, "Removing a pod's folder failed", "pod", klog.KObj(pod))
	}
}

func (h *hostRuntime) close() { h.processes.killAll() }

type hostContainer struct {
	group *processGroup
	exit  chan int32
}

func (c *hostContainer) signal(signal syscall.Signal) { c.group.signal(signal) }

func (c *hostContainer) exited() <-chan int32 { return c.exit }

func (c *hostContainer) relay(pipe *os.File, source podlog.Source, output func(podlog.Line)) {
	drain := &drainingPipe{File: pipe, ended: c.group.ended}
	go func() {
		<-c.group.ended
		_ = pipe.SetReadDeadline(time.Now().Add(drainPatience))
	}()
	// Reading ends with the pipe or with drainPatience, and neither is a fault.
	_ = podlog.Split(drain, source, output)
	<-c.group.ended
	_ = pipe.Close()
	c.exit <- c.group.exitCode
}

const (
	drainPatience = 200 * time.Millisecond
	// maxPipeSize is the most that Linux lets a pipe hold by default.
	maxPipeSize = 1 << 20
)

// drainingPipe reads all that a container left in its pipe, however slowly the output is
// consumed, without waiting for a daemon that has escaped and keeps the pipe open.
type drainingPipe struct {
	*os.File
	ended   <-chan struct{}
	drained int
	waited  time.Duration
}

func (p *drainingPipe) Read(buffer []byte) (int, error) {
	select {
	case <-p.ended:
	default:
		return p.File.Read(buffer)
	}
	if p.drained > maxPipeSize || p.waited > drainPatience {
		return 0, os.ErrDeadlineExceeded
	}
	start := time.Now()
	_ = p.SetReadDeadline(start.Add(drainPatience))
	n, err := p.File.Read(buffer)
	p.drained, p.waited = p.drained+n, p.waited+time.Since(start)
	return n, err
}
