// Package podspec adds to a pod that a user has described. What the user wrote stays, and nothing is added that
// would clash with it, since the API server would then refuse the pod.
package podspec

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Containers are some of a pod's containers, for changing in place.
type Containers []*corev1.Container

// Ordinary returns the containers that are not init containers.
func Ordinary(pod *corev1.Pod) (list Containers) {
	for i := range pod.Spec.Containers {
		list = append(list, &pod.Spec.Containers[i])
	}
	return list
}

// All returns the ordinary containers and the init containers.
func All(pod *corev1.Pod) Containers {
	list := Ordinary(pod)
	for i := range pod.Spec.InitContainers {
		list = append(list, &pod.Spec.InitContainers[i])
	}
	return list
}

// Named returns the container of a name, if the list has one.
func (list Containers) Named(name string) Containers {
	return slices.DeleteFunc(slices.Clone(list), func(c *corev1.Container) bool { return c.Name != name })
}

// Set adds a variable with a fixed value.
func (list Containers) Set(name string, value any) {
	list.AddVariable(corev1.EnvVar{Name: name, Value: fmt.Sprint(value)})
}

// AddVariable adds a variable after the user's, so it wins over one of the same name.
func (list Containers) AddVariable(variable corev1.EnvVar) {
	for _, c := range list {
		c.Env = append(c.Env, variable)
	}
}

// Mount mounts a volume in each container that has nothing at that path yet.
func (list Containers) Mount(mount corev1.VolumeMount) {
	samePath := func(other corev1.VolumeMount) bool { return other.MountPath == mount.MountPath }
	for _, c := range list {
		if !slices.ContainsFunc(c.VolumeMounts, samePath) {
			c.VolumeMounts = append(c.VolumeMounts, mount)
		}
	}
}

// DeclarePort declares a port in each container that lacks it. The port has no name where its name is in use.
func (list Containers) DeclarePort(port corev1.ContainerPort) {
	sameNumber := func(other corev1.ContainerPort) bool { return other.ContainerPort == port.ContainerPort }
	sameName := func(other corev1.ContainerPort) bool { return other.Name == port.Name }
	for _, c := range list {
		if slices.ContainsFunc(c.Ports, sameNumber) {
			continue
		}
		added := port
		if slices.ContainsFunc(c.Ports, sameName) {
			added.Name = ""
		}
		c.Ports = append(c.Ports, added)
	}
}

// AddVolume adds a volume and returns its name, which has a number appended if the wanted one is in use.
func AddVolume(pod *corev1.Pod, wanted string, source corev1.VolumeSource) string {
	inUse := map[string]bool{}
	for _, volume := range pod.Spec.Volumes {
		inUse[volume.Name] = true
	}
	name := freeName(wanted, inUse)
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	return name
}

// FreeContainerName returns the wanted name, with a number appended if the pod has such a container.
func FreeContainerName(pod *corev1.Pod, wanted string) string {
	inUse := map[string]bool{}
	for _, c := range All(pod) {
		inUse[c.Name] = true
	}
	return freeName(wanted, inUse)
}

func freeName(wanted string, inUse map[string]bool) string {
	name := wanted
	for n := 2; inUse[name]; n++ {
		name = fmt.Sprint(wanted, "-", n)
	}
	return name
}
