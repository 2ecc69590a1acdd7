package profile

import (
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Options are the user's choices for the pods.
type Options struct {
	// Simulation, if set, replaces running containers.
	Simulation *Simulation
	// Trusted pods are plain processes of the host.
	Trusted bool
	// Images runs containers in their images, and not on this machine's files.
	Images      bool
	HostNetwork bool
	// Outbound gives pods on their own network a way out.
	Outbound bool
	Mounts   []Mount
	// Env overrides the containers' own variables.
	Env map[string]string
	// Users are what this machine allows, and no choice.
	Users Users
}

// Mount shows a file or folder of the host in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	// Foreign is set unless the source is Muster's own, in which it may make mount points.
	Foreign bool
}

// Isolated reports whether pods run in a sandbox.
func (o Options) Isolated() bool { return o.Simulation == nil && !o.Trusted }

// UsesImage reports whether a container runs in its image.
func (o Options) UsesImage(container *corev1.Container) bool {
	return o.Images && container.Image != NoImage
}

// Replaces reports whether the user has mounted something in a volume's place.
func (o Options) Replaces(mount corev1.VolumeMount) bool {
	target := filepath.Join("/", mount.MountPath)
	return slices.ContainsFunc(o.Mounts, func(given Mount) bool { return given.Target == target })
}

// Within reports whether a clean path is dir or below it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
