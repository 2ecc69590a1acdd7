package profile

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Denial is something that an isolated pod asks for and that no manifest can grant.
type Denial struct {
	// Container is empty if Field is one of the pod.
	Container, Field, Problem, Remedy string
}

func (d Denial) Error() string { return fmt.Sprintf("%s: %s. %s", d.Field, d.Problem, d.Remedy) }

const trustRemedy = "Remove it, or read the manifest and pass --trust to run without isolation."

// Denials returns what keeps a pod from running isolated.
func (o Options) Denials(spec *corev1.PodSpec) []Denial {
	denials := o.namespaceDenials(spec)
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		if container.SecurityContext != nil && ptr.Deref(container.SecurityContext.Privileged, false) {
			denials = append(denials, Denial{
				Container: container.Name,
				Field:     "securityContext.privileged",
				Problem:   "isolated pods are never privileged",
				Remedy:    trustRemedy,
			})
		}
		for _, mount := range container.VolumeMounts {
			i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
			if i >= 0 && !provided(spec.Volumes[i]) && !o.Replaces(mount) {
				denials = append(denials, volumeDenial(i, spec.Volumes[i], mount))
			}
		}
	}
	return denials
}

func (o Options) namespaceDenials(spec *corev1.PodSpec) []Denial {
	var denials []Denial
	if spec.HostNetwork && !o.HostNetwork {
		denials = append(denials, Denial{
			Field:   "spec.hostNetwork",
			Problem: "pods do not get this machine's network unasked",
			Remedy:  "Pass --network=host.",
		})
	}
	if spec.HostPID {
		denials = append(denials, Denial{
			Field:   "spec.hostPID",
			Problem: "isolated pods do not see this machine's processes",
			Remedy:  trustRemedy,
		})
	}
	if spec.HostIPC {
		denials = append(denials, Denial{
			Field:   "spec.hostIPC",
			Problem: "isolated pods do not share this machine's IPC",
			Remedy:  trustRemedy,
		})
	}
	return denials
}

func volumeDenial(index int, volume corev1.Volume, mount corev1.VolumeMount) Denial {
	const remedy = "Pass --mount %s:%s, with :ro if reading will do."
	if volume.HostPath != nil {
		return Denial{
			Field:   fmt.Sprintf("spec.volumes[%d].hostPath", index),
			Problem: "pods do not get this machine's files unasked",
			Remedy:  fmt.Sprintf(remedy, volume.HostPath.Path, mount.MountPath),
		}
	}
	return Denial{
		Field:   fmt.Sprintf("spec.volumes[%d]", index),
		Problem: "local nodes have no such volumes",
		Remedy:  fmt.Sprintf(remedy, "FOLDER", mount.MountPath),
	}
}
