// Package sandbox keeps local pods from harming their host, with Linux namespaces and no privileges.
//
// The node process is the first of a user, mount and PID namespace of its own. So it may make further
// namespaces, and whatever ends it also ends every pod, mount and network device.
package sandbox

import (
	"muster.dev/muster/internal/local/profile"
)

// Spec describes a container.
type Spec struct {
	// Dir is a folder that the container may fill.
	Dir      string
	Hostname string
	// Files are laid over the host's, by path.
	Files   map[string]string
	WorkDir string
	Mounts  []profile.Mount
	Host    profile.HostView
}
