// Package sandbox keeps local pods from harming their host, with Linux namespaces and no privileges.
//
// The node process is the first of a user, mount and PID namespace of its own. So it may make further
// namespaces, and whatever ends it also ends every pod, mount and network device.
package sandbox

import (
	"path/filepath"
	"strings"
)

// Mount shows a file or folder of the host in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	// Foreign is set unless the source is Muster's own, in which it may make mount points.
	Foreign bool
}

// Spec describes a container.
type Spec struct {
	// Dir is a folder that the container may fill.
	Dir      string
	Hostname string
	// Files are laid over the host's, by path.
	Files   map[string]string
	WorkDir string
	Mounts  []Mount
	Host    HostView
}

// Within reports whether a clean path is dir or below it.
func Within(path, dir string) bool {
	return path == dir ||
		strings.HasPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator))+string(filepath.Separator))
}
