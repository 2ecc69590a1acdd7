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
	"muster.dev/muster/internal/kinds/podspec"
)

const (
	workspace  = "/src/workspace"
	driverPort = 10000
	// defaultKillAfter is in seconds.
	defaultKillAfter = 30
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
			Containers:                    c.Worker.DeepCopy().Run,
		},
	}
	c.equipRunContainers(pod)
	c.addInitContainers(pod)
	if c.Role == grpcv1.DriverRole {
		c.equipDriver(pod)
	} else {
		c.equipWorker(pod)
	}
	return pod
}

// nodeToItself keeps the pods of all tests on different nodes, in whichever namespace they are.
func nodeToItself() *corev1.Affinity {
	anyRole := metav1.LabelSelectorRequirement{Key: grpcv1.RoleLabel, Operator: metav1.LabelSelectorOpExists}
	term := corev1.PodAffinityTerm{
		TopologyKey:       corev1.LabelHostname,
		NamespaceSelector: &metav1.LabelSelector{},
		LabelSelector:     &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{anyRole}},
	}
	apart := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	return &corev1.Affinity{PodAntiAffinity: apart}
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

// addInitContainer gives the container another name if one of the component's own has taken it.
func addInitContainer(pod *corev1.Pod, container corev1.Container) {
	container.Name = podspec.FreeContainerName(pod, container.Name)
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
}

func (c *Component) addInitContainers(pod *corev1.Pod) {
	if clone := c.Clone; clone != nil {
		source := slices.Concat(variableIfSet("CLONE_REPO", clone.Repo), variableIfSet("CLONE_GIT_REF", clone.GitRef))
		addInitContainer(pod, corev1.Container{
			Name:         "clone",
			Image:        *clone.Image,
			Env:          source,
			VolumeMounts: []corev1.VolumeMount{workspaceMount},
		})
	}
	if build := c.Build; build != nil {
		addInitContainer(pod, corev1.Container{
			Name:         "build",
			Image:        *build.Image,
			Command:      build.Command,
			Args:         build.Args,
			Env:          build.Env,
			WorkingDir:   workspace,
			VolumeMounts: []corev1.VolumeMount{workspaceMount, cacheMount},
		})
	}
}

// mainOf returns a list of just the pod's main container.
func mainOf(pod *corev1.Pod) podspec.Containers { return podspec.Ordinary(pod)[:1] }

func (c *Component) equipRunContainers(pod *corev1.Pod) {
	run := podspec.Ordinary(pod)
	run.Set("KILL_AFTER", fmt.Sprintf("%f", ptr.Deref(c.defaults.KillAfter, defaultKillAfter)))
	run.Set("POD_TIMEOUT", c.test.Spec.TimeoutSeconds)
	main := mainOf(pod)
	main[0].WorkingDir = workspace
	main.Mount(workspaceMount)
	main.Mount(cacheMount)
}

func (c *Component) equipWorker(pod *corev1.Pod) {
	main := mainOf(pod)
	main.Set("DRIVER_PORT", driverPort)
	main.DeclarePort(corev1.ContainerPort{Name: "driver", Protocol: corev1.ProtocolTCP, ContainerPort: driverPort})
	if c.MetricsPort != 0 {
		metrics := corev1.ContainerPort{Name: "metrics", Protocol: corev1.ProtocolTCP, ContainerPort: c.MetricsPort}
		main.DeclarePort(metrics)
	}
	// A client without a proxy reads its xDS bootstrap file from the xds-server beside it.
	proxyless := c.containerIndex(xdsServer) > 0 && c.containerIndex("sidecar") < 0
	if c.Role == grpcv1.ClientRole && proxyless {
		mount := corev1.VolumeMount{Name: "grpc-xds-bootstrap", MountPath: "/bootstrap"}
		pod.Spec.Volumes = append(pod.Spec.Volumes, emptyDir(mount.Name))
		podspec.Ordinary(pod).Named(xdsServer).Mount(mount)
		mount.ReadOnly = true
		main.Mount(mount)
	}
}
