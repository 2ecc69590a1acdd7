package plugins

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// containers are some of a pod's, for changing in place.
type containers []*corev1.Container

func ordinary(pod *corev1.Pod) (list containers) {
	for i := range pod.Spec.Containers {
		list = append(list, &pod.Spec.Containers[i])
	}
	return list
}

func all(pod *corev1.Pod) containers {
	list := ordinary(pod)
	for i := range pod.Spec.InitContainers {
		list = append(list, &pod.Spec.InitContainers[i])
	}
	return list
}

func (list containers) named(name string) containers {
	return slices.DeleteFunc(list, func(c *corev1.Container) bool { return c.Name != name })
}

// set comes after the user's variables, and so wins.
func (list containers) set(name string, value any) {
	list.add(corev1.EnvVar{Name: name, Value: fmt.Sprint(value)})
}

func (list containers) add(variable corev1.EnvVar) {
	for _, c := range list {
		c.Env = append(c.Env, variable)
	}
}

func (list containers) mount(mount corev1.VolumeMount) {
	for _, c := range list {
		c.VolumeMounts = append(c.VolumeMounts, mount)
	}
}

func (list containers) declare(name string, port int) {
	for _, c := range list {
		if !slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return int(p.ContainerPort) == port }) {
			c.Ports = append(c.Ports, corev1.ContainerPort{Name: name, ContainerPort: int32(port)})
		}
	}
}
