// Package sandbox keeps local pods from harming their host, with Linux namespaces and no privileges.
//
// The node process is the first of a user, mount and PID namespace of its own. So it may make further
// namespaces, and whatever ends it also ends every pod, mount and network device.
package sandbox

import (
	"muster.dev/muster/internal/local/profile"
)

// LayerFiles is the subfolder in which WriteLayer leaves a layer's files.
const LayerFiles = "files"

// Spec describes a container.
type Spec struct {
	// Dir is a folder that the container may fill.
	Dir      string
	Hostname string
	// Image is the source of the root file system. If it is nil, the host is.
	Image *profile.Image
	Host  profile.HostView
	// Owner gets the home and the working directory, if the root is the host's.
	Owner int
	// Files are laid over the root's, by path.
	Files   map[string]string
	WorkDir string
	Mounts  []profile.Mount

	ReadOnlyRoot, AllowPrivilegeEscalation bool
}
