package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/sandbox"
)

// Options are the user's choices for the pods.
type Options struct {
	// Simulation, if set, replaces running containers.
	Simulation *Simulation
	// Trusted pods are plain processes of the host.
	Trusted     bool
	HostNetwork bool
	Mounts      []sandbox.Mount
	// Env overrides the containers' own.
	Env map[string]string
}

// Isolated reports whether pods run in a sandbox.
func (o Options) Isolated() bool { return o.Simulation == nil && !o.Trusted }

// HostView returns what isolated pods see of this machine, on which private is the cluster's folder.
func HostView(private string) sandbox.HostView {
	env := inherited()
	var roots []string
	for _, shim := range shimRoots {
		roots = append(roots, env[shim.variable])
	}
	return sandbox.NewHostView(env["PATH"], roots, os.Getenv("HOME"), private)
}

// Denial is something that an isolated pod asks for and that no manifest can grant.
type Denial struct {
	// Container is empty if Field is one of the pod.
	Container, Field, Problem, Remedy string
}

func (d Denial) Error() string { return fmt.Sprintf("%s: %s. %s", d.Field, d.Problem, d.Remedy) }

const trustRemedy = "Remove it, or read the manifest and pass --trust to run without isolation."

// Denials returns what keeps a pod from running isolated.
func (o Options) Denials(spec *corev1.PodSpec) (denials []Denial) {
	deny := func(asked bool, d Denial) {
		if asked {
			denials = append(denials, d)
		}
	}
	deny(
		spec.HostNetwork && !o.HostNetwork,
		Denial{
			Container: "",
			Field:     "spec.hostNetwork",
			Problem:   "pods do not get this machine's network unasked",
			Remedy:    "Pass --network=host.",
		},
	)
	deny(
		spec.HostPID,
		Denial{
			Container: "",
			Field:     "spec.hostPID",
			Problem:   "isolated pods do not see this machine's processes",
			Remedy:    trustRemedy,
		},
	)
	deny(
		spec.HostIPC,
		Denial{
			Container: "",
			Field:     "spec.hostIPC",
			Problem:   "isolated pods do not share this machine's IPC",
			Remedy:    trustRemedy,
		},
	)
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		deny(
			c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false),
			Denial{
				Container: c.Name,
				Field:     "securityContext.privileged",
				Problem:   "isolated pods are never privileged",
				Remedy:    trustRemedy,
			},
		)
		for _, m := range c.VolumeMounts {
			i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })
			if i < 0 || provided(spec.Volumes[i]) || o.replaces(m) {
				continue
			}
			field := fmt.Sprintf("spec.volumes[%d]", i)
			problem := "local nodes have no such volumes"
			source := "FOLDER"
			if host := spec.Volumes[i].HostPath; host != nil {
				field = field + ".hostPath"
				problem = "pods do not get this machine's files unasked"
				source = host.Path
			}
			deny(
				true,
				Denial{
					Container: "",
					Field:     field,
					Problem:   problem,
					Remedy:    fmt.Sprintf("Pass --mount %s:%s, with :ro if reading will do.", source, m.MountPath),
				},
			)
		}
	}
	return denials
}

// replaces reports whether the user has mounted something in a volume's place.
func (o Options) replaces(m corev1.VolumeMount) bool {
	return slices.ContainsFunc(
		o.Mounts,
		func(given sandbox.Mount) bool { return given.Target == filepath.Join("/", m.MountPath) },
	)
}
