// Package version tells which build is running.
package version

import "runtime/debug"

// Muster returns the version that the Go toolchain stamped into the binary.
func Muster() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Kubernetes is the release that the local cluster runs. A test keeps it equal to go.mod.
const Kubernetes = "v1.37.2"
