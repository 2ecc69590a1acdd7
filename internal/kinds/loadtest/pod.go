package loadtest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/tracking"
)

const (
	workspace  = "/src/workspace"
	driverPort = 10000
	// xdsServer is the container that makes a test one of a service mesh.
	xdsServer = "xds-server"
)

var (
	workspaceMount = corev1.VolumeMount{Name: "workspace", MountPath: workspace}
	cacheMount     = corev1.VolumeMount{Name: "bazel-cache", MountPath: "/root/.cache/bazel"}
)

// Pod returns a new pod for the component.
func (c *Component) Pod() *corev1.Pod {
	key, value := c.pool()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.test.Namespace,
			Name:      c.podName(),
			Labels: map[string]string{
				grpcv1.RoleLabel:      c.Role,
				grpcv1.ComponentLabel: shorten(*c.Name, content.LabelValueMaxLength),
			},
			Finalizers:      []string{tracking.Finalizer},
			OwnerReferences: []metav1.OwnerReference{owner.Reference(c.test)},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			TerminationGracePeriodSeconds: new(int64(graceSeconds)),
			AutomountServiceAccountToken:  new(false),
			NodeSelector:                  map[string]string{key: value},
			Affinity:                      nodeToItself(),
			Volumes:                       []corev1.Volume{emptyDir(workspaceMount.Name), emptyDir(cacheMount.Name)},
			InitContainers:                c.initContainers(),
			Containers:                    c.runContainers(),
		},
	}
	if c.Role == grpcv1.DriverRole {
		c.equipDriver(pod)
	} else {
		c.equipWorker(&pod.Spec)
	}
	return pod
}

// nodeToItself keeps apart the pods of all tests, in whichever namespace.
func nodeToItself() *corev1.Affinity {
	return &corev1.Affinity{
		PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{
					TopologyKey:       corev1.LabelHostname,
					NamespaceSelector: &metav1.LabelSelector{},
					LabelSelector: &metav1.LabelSelector{
						MatchExpressions: []metav1.LabelSelectorRequirement{
							{Key: grpcv1.RoleLabel, Operator: metav1.LabelSelectorOpExists},
						},
					},
				},
			},
		},
	}
}

func emptyDir(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

func variable(name, value string) corev1.EnvVar { return corev1.EnvVar{Name: name, Value: value} }

func variableIfSet(name string, value *string) []corev1.EnvVar {
	if value == nil {
		return nil
	}
	return []corev1.EnvVar{variable(name, *value)}
}

func (c *Component) initContainers() (containers []corev1.Container) {
	if clone := c.Clone; clone != nil {
		containers = append(containers, corev1.Container{
			Name: "clone", Image: *clone.Image, VolumeMounts: []corev1.VolumeMount{workspaceMount},
			Env: slices.Concat(variableIfSet("CLONE_REPO", clone.Repo), variableIfSet("CLONE_GIT_REF", clone.GitRef)),
		})
	}
	if build := c.Build; build != nil {
		containers = append(containers, corev1.Container{
			Name: "build", Image: *build.Image, Command: build.Command, Args: build.Args, Env: build.Env,
			WorkingDir: workspace, VolumeMounts: []corev1.VolumeMount{workspaceMount, cacheMount},
		})
	}
	return containers
}

func (c *Component) runContainers() []corev1.Container {
	containers := c.Worker.DeepCopy().Run
	for i := range containers {
		containers[i].Env = append(
			containers[i].Env,
			variable(
				"KILL_AFTER",
				fmt.Sprintf("%f", ptr.Deref(c.defaults.KillAfter, 30)),
			),
			variable("POD_TIMEOUT", fmt.Sprint(c.test.Spec.TimeoutSeconds)),
		)
	}
	containers[0].WorkingDir, containers[0].VolumeMounts = workspace, append(
		containers[0].VolumeMounts,
		workspaceMount,
		cacheMount,
	)
	return containers
}

func (c *Component) equipWorker(spec *corev1.PodSpec) {
	main := &spec.Containers[0]
	main.Env = append(main.Env, variable("DRIVER_PORT", fmt.Sprint(driverPort)))
	main.Ports = append(
		main.Ports,
		corev1.ContainerPort{Name: "driver", Protocol: corev1.ProtocolTCP, ContainerPort: driverPort},
	)
	if c.MetricsPort != 0 {
		main.Ports = append(
			main.Ports,
			corev1.ContainerPort{Name: "metrics", Protocol: corev1.ProtocolTCP, ContainerPort: c.MetricsPort},
		)
	}
	if xds := c.containerIndex(xdsServer); c.Role == grpcv1.ClientRole && xds > 0 && c.containerIndex("sidecar") < 0 {
		mount := corev1.VolumeMount{Name: "grpc-xds-bootstrap", MountPath: "/bootstrap"}
		spec.Volumes = append(spec.Volumes, emptyDir(mount.Name))
		spec.Containers[xds].VolumeMounts = append(spec.Containers[xds].VolumeMounts, mount)
		mount.ReadOnly = true
		main.VolumeMounts = append(main.VolumeMounts, mount)
	}
}
