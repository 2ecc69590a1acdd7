package node

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
	"muster.dev/muster/internal/podlog"
)

// hostRuntime runs containers as processes of this machine, in a sandbox unless they are trusted.
type hostRuntime struct {
	Config
	client    kubernetes.Interface
	output    func(podlog.Line)
	logs      *logStore
	processes *processes
	view      profile.HostView
	// network is nil if pods are on the host's.
	network *sandbox.Network
}

func newHostRuntime(
	config Config,
	client kubernetes.Interface,
	logs *logStore,
	output func(podlog.Line),
) (h *hostRuntime, err error) {
	h = &hostRuntime{Config: config, client: client, logs: logs, output: output, view: profile.ViewOfHost(config.Dir)}
	h.processes, err = newProcesses(config.Isolated())
	if err == nil && config.Isolated() && !config.HostNetwork {
		h.network, err = sandbox.NewNetwork()
	}
	// A node that was killed has left its pods' files.
	return h, errors.Join(err, os.RemoveAll(h.path("pods")))
}

func (h *hostRuntime) open(pod *corev1.Pod) (podRuntime, error) {
	p := &hostPod{hostRuntime: h, dir: h.path("pods", string(pod.UID))}
	p.volumes = &volumes{client: h.client, dir: filepath.Join(p.dir, "volumes"), claimsDir: h.path(claimsDir)}
	err := os.MkdirAll(p.dir, 0o700)
	if err == nil && h.Isolated() {
		if denials := h.Denials(&pod.Spec); len(denials) > 0 {
			return nil, denials[0]
		}
		p.sandbox, err = sandbox.NewPod(h.network)
	}
	return p, err
}

func (h *hostRuntime) close() { h.processes.killAll() }

type hostPod struct {
	*hostRuntime
	dir     string
	volumes *volumes
	// sandbox is nil for a trusted pod.
	sandbox *sandbox.Pod
}

func (p *hostPod) address() string {
	if p.network == nil {
		return loopback
	}
	return p.sandbox.Address.String()
}

func (p *hostPod) start(
	ctx context.Context,
	current currentPod,
	container *corev1.Container,
) (runningContainer, error) {
	pod := current()
	declared, err := envResolver{
		client:    p.client,
		pod:       pod,
		container: container,
		address:   p.address(),
	}.resolve(
		ctx,
		p.Env,
	)
	if err != nil {
		return nil, configError{error: err}
	}
	argv, err := commandLine(container, declared)
	if err != nil {
		return nil, err
	}
	c := &hostContainer{pod: p, spec: container, env: profile.HostVariables(), exit: make(chan exit, 1)}
	c.env["HOSTNAME"] = hostname(pod)
	if p.sandbox == nil {
		c.env["HOME"] = p.dir
		c.workDir = p.dir
		// The folder of an image is seldom on the host, and is not ours to create there.
		if info, err := os.Stat(container.WorkingDir); err == nil && info.IsDir() {
			c.workDir = container.WorkingDir
		}
	} else if err := c.isolate(ctx, current, declared); err != nil {
		c.remove()
		return nil, err
	}
	return c, c.start(argv, declared, podlog.SourceOf(pod, container.Name))
}

func commandLine(container *corev1.Container, declared variables) (argv []string, err error) {
	if profile.Idles(container) {
		return []string{"/bin/sh", "-c", "trap 'exit 0' TERM; while :; do sleep 3600 & wait; done"}, nil
	}
	if len(container.Command) == 0 {
		return nil, errors.New(
			"the container has no command, and its image's entrypoint is unknown because images are not pulled",
		)
	}
	for _, arg := range slices.Concat(container.Command, container.Args) {
		argv = append(argv, declared.expand(arg))
	}
	return argv, nil
}

func (p *hostPod) refresh(ctx context.Context, pod currentPod) {
	if err := p.volumes.refresh(ctx, pod); err != nil && ctx.Err() == nil {
		klog.ErrorS(err, "Refreshing a pod's volumes failed", "pod", klog.KObj(pod()))
	}
}

func (p *hostPod) release() {
	if p.sandbox != nil {
		p.sandbox.Close()
	}
	p.volumes.close()
	if err := RemoveAll(p.dir); err != nil {
		klog.ErrorS(err, "Removing a pod's folder failed")
	}
}

// RemoveAll also removes the folders that a pod has made read-only, as Go's module cache is.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
