package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

// hostHome is the home of an isolated container without an image, whichever user it runs as.
const hostHome = "/root"

// isolate opens the container's sandbox, and decides who its processes are.
func (c *hostContainer) isolate(ctx context.Context, current currentPod, declared variables) (err error) {
	pod := current()
	c.dir, err = os.MkdirTemp(c.pod.dir, "container-")
	if err != nil {
		return err
	}
	mounts, err := c.prepareMounts(ctx, current, declared)
	if err != nil {
		return err
	}
	spec := sandbox.Spec{
		Dir:      c.dir,
		Hostname: hostname(pod),
		Host:     c.pod.view,
		Files:    c.pod.nameFiles(pod),
		WorkDir:  c.workDir,
		Mounts:   mounts,
	}
	if c.pod.UsesImage(c.spec) {
		return c.openOnImage(pod, spec)
	}
	return c.openOnHost(pod, spec)
}

func (c *hostContainer) openOnHost(pod *corev1.Pod, spec sandbox.Spec) error {
	// The accounts of this machine say nothing about those of the image that the manifest was written for.
	who, err := identityOf(pod, c.spec, "", accounts{})
	if err != nil {
		return err
	}
	c.credential = who.credential(c.pod.Users)
	c.env.setDefault("HOME", hostHome)
	spec.Owner = int(c.pod.Users.UIDs.OrRoot(who.uid))
	// The host's own file may name services, such as systemd's, that a pod cannot reach.
	spec.Files["/etc/nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files dns\n"
	c.sandbox, err = c.pod.sandbox.Open(spec)
	return err
}

func (c *hostContainer) openOnImage(pod *corev1.Pod, spec sandbox.Spec) (err error) {
	security := ptr.Deref(c.spec.SecurityContext, corev1.SecurityContext{})
	spec.Image = &c.image
	spec.ReadOnlyRoot = ptr.Deref(security.ReadOnlyRootFilesystem, false)
	spec.AllowPrivilegeEscalation = ptr.Deref(security.AllowPrivilegeEscalation, true)
	c.sandbox, err = c.pod.sandbox.Open(spec)
	if err != nil {
		return err
	}
	var who identity
	err = c.sandbox.Do(func() (err error) {
		who, err = identityOf(pod, c.spec, c.image.User, readAccounts())
		return err
	})
	if err != nil {
		return err
	}
	c.credential = who.credential(c.pod.Users)
	c.env.setDefault("HOME", who.home)
	return nil
}

func (c *hostContainer) prepareMounts(ctx context.Context, pod currentPod, env variables) ([]profile.Mount, error) {
	c.messageFile = filepath.Join(c.dir, "message")
	sharedMemory := filepath.Join(c.pod.dir, "shm")
	err := errors.Join(
		makeSharedFolder(sharedMemory, 0o777|os.ModeSticky),
		os.WriteFile(c.messageFile, nil, 0o600),
		os.Chmod(c.messageFile, 0o666),
	)
	if err != nil {
		return nil, err
	}
	mounts := []profile.Mount{
		{Source: sharedMemory, Target: "/dev/shm"},
		{Source: c.messageFile, Target: c.spec.TerminationMessagePath},
	}
	for _, wanted := range c.spec.VolumeMounts {
		if c.pod.Replaces(wanted) {
			continue
		}
		mount, err := c.pod.volumes.mount(ctx, pod, wanted, env)
		if err != nil {
			return nil, configError{error: mountError{error: fmt.Errorf("volume %s: %w", wanted.Name, err)}}
		}
		mounts = append(mounts, mount)
	}
	return append(mounts, c.pod.Mounts...), nil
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
		profile.ClusterDomain,
	)
	if p.network == nil {
		// The host's file is often a link into /run, and some hosts have none.
		own, _ := os.ReadFile("/etc/resolv.conf")
		resolver = string(own)
	}
	return map[string]string{"/etc/hostname": hostname(pod) + "\n", "/etc/hosts": hosts, "/etc/resolv.conf": resolver}
}

// TryMain is a program that fails, with the cause, unless pods can be isolated. args[0] is an empty folder.
func TryMain(_ context.Context, args []string) error {
	network, err := sandbox.NewNetwork(profile.ServiceRange)
	if err != nil {
		return err
	}
	pod, err := sandbox.NewPod(network)
	if err == nil {
		_, err = pod.Open(sandbox.Spec{Dir: args[0]})
	}
	return err
}
