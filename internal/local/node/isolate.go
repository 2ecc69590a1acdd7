package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

// Home is that of isolated pods, which run as the root of their own user namespace.
const Home = "/root"

// isolate opens the container's sandbox.
func (c *hostContainer) isolate(ctx context.Context, current currentPod, declared variables) (err error) {
	p := c.pod
	pod := current()
	c.env["HOME"] = Home
	c.workDir = filepath.Join("/", c.spec.WorkingDir)
	c.dir, err = os.MkdirTemp(p.dir, "container-")
	if err != nil {
		return err
	}
	c.messageFile = filepath.Join(c.dir, "message")
	sharedMemory := filepath.Join(p.dir, "shm")
	if err := errors.Join(os.MkdirAll(sharedMemory, 0o777), os.WriteFile(c.messageFile, nil, 0o666)); err != nil {
		return err
	}
	mounts := []profile.Mount{
		{Source: sharedMemory, Target: "/dev/shm"},
		{Source: c.messageFile, Target: c.spec.TerminationMessagePath},
	}
	for _, m := range slices.DeleteFunc(slices.Clone(c.spec.VolumeMounts), p.Replaces) {
		mount, err := p.volumes.mount(ctx, current, m, declared)
		if err != nil {
			return configError{error: fmt.Errorf("volume %s: %w", m.Name, err)}
		}
		mounts = append(mounts, mount)
	}
	c.sandbox, err = p.sandbox.Open(sandbox.Spec{
		Dir:      c.dir,
		Hostname: hostname(pod),
		Files:    p.nameFiles(pod),
		WorkDir:  c.workDir,
		Mounts:   append(mounts, p.Mounts...),
		Host:     p.view,
	})
	return err
}

func hostname(pod *corev1.Pod) string {
	const longest = 63
	name := cmp.Or(pod.Spec.Hostname, pod.Name)
	return strings.TrimRight(name[:min(len(name), longest)], "-.")
}

// nameFiles tell a container who it is, and how to find others.
func (p *hostPod) nameFiles(pod *corev1.Pod) map[string]string {
	names := hostname(pod)
	if pod.Spec.Subdomain != "" {
		names = fullName(pod) + " " + names
	}
	hosts := "127.0.0.1 localhost\n::1 localhost ip6-localhost\n" + p.address() + " " + names + "\n"
	for _, alias := range pod.Spec.HostAliases {
		hosts += alias.IP + " " + strings.Join(alias.Hostnames, " ") + "\n"
	}
	resolver := fmt.Sprintf(
		"nameserver %s\nsearch %s.svc.%s svc.%[3]s %[3]s\noptions ndots:5\n",
		sandbox.Gateway.Addr(),
		pod.Namespace,
		clusterDomain,
	)
	if p.network == nil {
		// The host's file is often a link into /run, and some hosts have none.
		own, _ := os.ReadFile("/etc/resolv.conf")
		resolver = string(own)
	}
	return map[string]string{
		"/etc/hostname": hostname(pod) + "\n", "/etc/hosts": hosts, "/etc/resolv.conf": resolver,
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
}

// TryMain is a program that fails, with the cause, unless pods can be isolated. args[0] is an empty folder.
func TryMain(_ context.Context, args []string) error {
	network, err := sandbox.NewNetwork()
	if err != nil {
		return err
	}
	pod, err := sandbox.NewPod(network)
	if err == nil {
		_, err = pod.Open(sandbox.Spec{Dir: args[0]})
	}
	return err
}
