package controlplane

import (
	"strings"
	_ "unsafe" // for go:linkname

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	componentversion "k8s.io/component-base/version"

	"muster.dev/muster/internal/version"
)

// Kubernetes expects linker flags to set these, and "go run" and "go install" pass none.
// The placeholder that remains makes "kubectl version" and Helm fail.
var (
	//go:linkname gitVersion k8s.io/component-base/version.gitVersion
	gitVersion string
	//go:linkname gitMajor k8s.io/component-base/version.gitMajor
	gitMajor string
	//go:linkname gitMinor k8s.io/component-base/version.gitMinor
	gitMinor string
)

func stampVersion() {
	parts := strings.Split(strings.TrimPrefix(version.Kubernetes, "v"), ".")
	gitVersion = version.Kubernetes
	gitMajor = parts[0]
	gitMinor = parts[1]
	utilruntime.Must(componentversion.SetDynamicVersion(gitVersion))
}
