package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/plan"
)

// imagesPerNode is as many as a kubelet reports by default.
const imagesPerNode = 50

var (
	//go:embed objects/node.yaml
	nodeManifest string
	//go:embed objects/replicaset.yaml
	replicaSetManifest string
	//go:embed objects/job.yaml
	jobManifest string
)

func decode[T any](manifest, name string) *T {
	var obj T
	utilruntime.Must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(manifest, "__name__", name)), &obj))
	return &obj
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func newNode(name string) *corev1.Node {
	node := decode[corev1.Node](nodeManifest, name)
	for i := range imagesPerNode {
		repository := fmt.Sprint("example.com/platform/image-", i)
		names := []string{repository + "@sha256:" + digest(repository), repository + ":1.0.0"}
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: names, SizeBytes: 1 << 28})
	}
	return node
}

func newCSINode(name string) *storagev1.CSINode {
	driver := storagev1.CSINodeDriver{
		Name:         "disk.example.com",
		NodeID:       "zones/region-1a/instances/" + name,
		TopologyKeys: []string{"topology.disk.example.com/zone"},
		Allocatable:  &storagev1.VolumeNodeResources{Count: new(int32(127))},
	}
	return &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}},
	}
}

func newReplicaSet(name string) *appsv1.ReplicaSet {
	return decode[appsv1.ReplicaSet](replicaSetManifest, name)
}

func newReplica(set *appsv1.ReplicaSet, node string) *corev1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.GenerateName = set.Name + "-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, plan.ReplicaSets.GroupVersionKind)}
	pod.Spec.NodeName = node
	return pod
}

// newGPUJob needs all GPUs of one cell.
func newGPUJob(name string) *volcano.Job {
	job := decode[volcano.Job](jobManifest, name)
	job.Namespace = metav1.NamespaceDefault
	return job
}

// newProbe is a job that goes before the backlog, and finds room since it needs no GPU.
func newProbe(name string) *volcano.Job {
	job := newGPUJob(name)
	job.Namespace = probeNamespace
	job.Spec.PriorityClassName = probeClass
	delete(job.Spec.Tasks[0].Template.Spec.Containers[0].Resources.Limits, "nvidia.com/gpu")
	return job
}

// runningStatus is what a kubelet reports of a pod that runs.
func runningStatus(pod *corev1.Pod) corev1.PodStatus {
	now := metav1.Now()
	status := corev1.PodStatus{
		Phase:              corev1.PodRunning,
		ObservedGeneration: pod.Generation,
		HostIP:             "192.0.2.1",
		PodIP:              "10.64.0.2",
		QOSClass:           pod.Status.QOSClass,
		StartTime:          &now,
	}
	for _, name := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers,
		corev1.PodInitialized,
		corev1.PodReady,
		corev1.ContainersReady,
		corev1.PodScheduled,
	} {
		condition := corev1.PodCondition{Type: name, Status: corev1.ConditionTrue, LastTransitionTime: now}
		status.Conditions = append(status.Conditions, condition)
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, runningContainer(container, now))
	}
	return status
}

func runningContainer(c corev1.Container, since metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name:               c.Name,
		State:              corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}},
		Ready:              true,
		Started:            new(true),
		Image:              c.Image,
		ImageID:            c.Image + "@sha256:" + digest(c.Image),
		ContainerID:        "containerd://" + digest(c.Name),
		Resources:          &c.Resources,
		AllocatedResources: c.Resources.Requests,
		User:               &corev1.ContainerUser{Linux: &corev1.LinuxContainerUser{UID: 1000, GID: 1000}},
	}
	for _, mount := range c.VolumeMounts {
		mounted := corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath}
		status.VolumeMounts = append(status.VolumeMounts, mounted)
	}
	return status
}
