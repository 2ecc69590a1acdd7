// Package version tells which build is running.
package version

import "runtime/debug"

// release is set by the linker in a release's build.
var release string

// Muster returns the version that the release or the Go toolchain stamped into the binary.
func Muster() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Kubernetes is the release that the local cluster runs. A test keeps it equal to go.mod.
const Kubernetes = "v1.37.2"
