package node

import (
	"context"
	"errors"
	"net/rpc"
	"os"
	"path/filepath"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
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
	services  *serviceList
	api       apiAccess
	output    func(podlog.Line)
	logs      *logStore
	images    *rpc.Client
	processes *processes
	view      profile.HostView
	// network is nil if pods are on the host's.
	network *sandbox.Network
}

func newHostRuntime(
	config Config,
	client kubernetes.Interface,
	services *serviceList,
	logs *logStore,
) (*hostRuntime, error) {
	api, err := newAPIAccess(client, config.CertFile)
	if err != nil {
		return nil, err
	}
	processes, err := newProcesses(config.Isolated())
	if err != nil {
		return nil, err
	}
	h := &hostRuntime{
		Config:    config,
		client:    client,
		services:  services,
		api:       api,
		output:    podlog.Encoder(os.Stdout),
		logs:      logs,
		images:    connectToImages(),
		processes: processes,
		view:      profile.ViewOfHost(config.Dir),
	}
	if config.Isolated() {
		// Whatever the user's own mask is, the other users of a pod must be able to read its files.
		syscall.Umask(0o022)
	}
	if config.Isolated() && !config.HostNetwork {
		h.network, err = sandbox.NewNetwork(config.routedRange())
	}
	return h, errors.Join(err, h.removeEarlierPods())
}

// removeEarlierPods removes the files that a killed node has left of its pods, and keeps their output.
func (h *hostRuntime) removeEarlierPods() (err error) {
	// A new cluster has no such folder.
	entries, _ := os.ReadDir(h.path("pods"))
	for _, entry := range entries {
		if entry.Name() != logsDir {
			err = errors.Join(err, sandbox.RemoveAll(h.path("pods", entry.Name())))
		}
	}
	return err
}

func (h *hostRuntime) open(pod *corev1.Pod) (podRuntime, error) {
	if denials := h.Denials(&pod.Spec); h.Isolated() && len(denials) > 0 {
		return nil, denials[0]
	}
	p := &hostPod{hostRuntime: h, uid: pod.UID, dir: h.path("pods", string(pod.UID))}
	p.volumes = &volumes{
		client:   h.client,
		api:      h.api,
		dir:      filepath.Join(p.dir, "volumes"),
		claimDir: h.claimDir,
		gids:     h.Users.GIDs,
		prepared: map[string]bool{},
	}
	err := os.MkdirAll(p.dir, 0o700)
	if err == nil && h.Isolated() {
		p.sandbox, err = sandbox.NewPod(h.network)
	}
	return p, err
}

func (h *hostRuntime) close() { h.processes.killAll() }

type hostPod struct {
	*hostRuntime
	uid     types.UID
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

func (p *hostPod) start(ctx context.Context, current currentPod, spec *corev1.Container) (runningContainer, error) {
	image, err := p.imageOf(ctx, current(), spec)
	if err != nil {
		return nil, err
	}
	pod := current()
	resolver := envResolver{client: p.client, pod: pod, container: spec, address: p.address()}
	declared, err := resolver.resolve(ctx, p.serviceVariables(pod), p.Env)
	if err != nil {
		return nil, configError{error: err}
	}
	c := &hostContainer{pod: p, spec: spec, image: image, exit: make(chan exit, 1)}
	argv := image.Command(spec, declared.expand)
	if err := c.configure(pod, argv, declared); err != nil {
		return nil, err
	}
	if p.sandbox == nil {
		c.trust()
	} else {
		err = c.isolate(ctx, current, declared)
	}
	if err == nil {
		err = c.start(argv, podlog.SourceOf(pod, spec.Name))
	}
	if err != nil {
		c.remove()
		return nil, err
	}
	return c, nil
}

// imageOf returns a container's own image, or one that stands for this machine.
func (p *hostPod) imageOf(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (profile.Image, error) {
	if !p.UsesImage(container) {
		return hostImage(container), nil
	}
	image, err := p.pull(ctx, pod, container)
	if err != nil {
		return image, err
	}
	if err := image.CheckNonRoot(pod, container); err != nil {
		return image, configError{error: err}
	}
	return image, nil
}

func hostImage(container *corev1.Container) profile.Image {
	var image profile.Image
	for name, value := range profile.HostVariables() {
		image.Env = append(image.Env, name+"="+value)
	}
	if profile.Idles(container) {
		image.Entrypoint = []string{"/bin/sh", "-c", "trap 'exit 0' TERM; while :; do sleep 3600 & wait; done"}
	}
	return image
}

func (p *hostPod) refresh(ctx context.Context, pod currentPod) {
	failure := "Refreshing the volumes of pod " + klog.KObj(pod()).String() + " failed"
	persist(ctx, failure, func() error { return p.volumes.refresh(ctx, pod) })
}

func (p *hostPod) cleanUp() {
	if p.sandbox != nil {
		p.sandbox.Close()
	}
	p.volumes.close()
	p.api.tokens.DeleteServiceAccountToken(p.uid)
	if err := sandbox.RemoveAll(p.dir); err != nil {
		klog.ErrorS(err, "Removing a pod's folder failed")
	}
}
