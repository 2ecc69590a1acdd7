package loadtest

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// The briefing is what the driver must know of its workers. Muster puts it in annotations of the
// driver's pod, which the kubelet turns into files at once. So the pod needs no API rights.
const (
	addressesAnnotation = "muster.dev/worker-addresses"
	nodesAnnotation     = "muster.dev/node-info"

	briefingDir  = "/var/data/briefing"
	workersDir   = "/var/data/qps_workers"
	scenariosDir = "/src/scenarios"

	addressesFile = "addresses"
	metadataFile  = "metadata.json"
	nodesFile     = "node_info.json"
	scenariosFile = "scenarios.json"

	awaitBriefing = "trap 'exit 143' TERM; " +
		"until [ -s " + briefingDir + "/" + nodesFile + " ]; do sleep 0.1; done; " +
		"cp -L " + briefingDir + "/* " + workersDir
)

var workersMount = corev1.VolumeMount{Name: "worker-addresses", MountPath: workersDir}

func (c *Component) equipDriver(pod *corev1.Pod) {
	files := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: c.test.Name}}
	scenarios := corev1.Volume{Name: "scenarios", VolumeSource: corev1.VolumeSource{ConfigMap: files}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, emptyDir(workersMount.Name), scenarios)

	main := mainOf(pod)
	main.Mount(workersMount)
	main.Mount(corev1.VolumeMount{Name: scenarios.Name, MountPath: scenariosDir, ReadOnly: true})
	main.Set("QPS_WORKERS_FILE", workersDir+"/"+addressesFile)
	main.Set("SCENARIOS_FILE", scenariosDir+"/"+scenariosFile)
	for _, output := range outputVariables() {
		main.AddVariable(output)
	}
	if results := c.test.Spec.Results; results != nil && results.BigQueryTable != nil {
		main.Set("BQ_RESULT_TABLE", *results.BigQueryTable)
	}
	if strings.EqualFold(c.test.Annotations["enablePrometheus"], "true") {
		main.Set("ENABLE_PROMETHEUS", "true")
	}

	if c.defaults.ReadyImage != "" {
		c.addReadyImage(pod)
	} else {
		c.addBriefingWait(pod)
	}
}

func outputVariables() []corev1.EnvVar {
	return []corev1.EnvVar{
		variable("METADATA_OUTPUT_FILE", workersDir+"/"+metadataFile),
		variable("NODE_INFO_OUTPUT_FILE", workersDir+"/"+nodesFile),
	}
}

// addReadyImage makes the driver wait in gRPC's own init container, which asks the API server for the workers.
func (c *Component) addReadyImage(pod *corev1.Pod) {
	pod.Spec.AutomountServiceAccountToken = nil
	addresses := variable("READY_OUTPUT_FILE", workersDir+"/"+addressesFile)
	timeout := variable("READY_TIMEOUT", fmt.Sprintf("%ds", c.test.Spec.TimeoutSeconds))
	addInitContainer(pod, corev1.Container{
		Name:         "ready",
		Image:        c.defaults.ReadyImage,
		Command:      []string{"ready"},
		Args:         []string{c.test.Name},
		Env:          append(outputVariables(), addresses, timeout),
		VolumeMounts: []corev1.VolumeMount{workersMount},
	})
}

// addBriefingWait makes the driver wait for Muster's briefing, in an init container of the driver's own image.
func (c *Component) addBriefingWait(pod *corev1.Pod) {
	briefing := briefingVolume(c.test)
	pod.Spec.Volumes = append(pod.Spec.Volumes, briefing)
	pod.Annotations = map[string]string{addressesAnnotation: ""}
	main := pod.Spec.Containers[0]
	addInitContainer(pod, corev1.Container{
		Name:            "ready",
		Image:           main.Image,
		ImagePullPolicy: main.ImagePullPolicy,
		SecurityContext: main.SecurityContext,
		Command:         []string{"sh", "-c", awaitBriefing},
		VolumeMounts: []corev1.VolumeMount{
			workersMount,
			{Name: briefing.Name, MountPath: briefingDir, ReadOnly: true},
		},
	})
}

func briefingVolume(test *grpcv1.LoadTest) corev1.Volume {
	file := func(name, annotation string) corev1.DownwardAPIVolumeFile {
		field := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotation + "']"}
		return corev1.DownwardAPIVolumeFile{Path: name, FieldRef: field}
	}
	annotations := &corev1.DownwardAPIProjection{
		Items: []corev1.DownwardAPIVolumeFile{
			file(addressesFile, addressesAnnotation),
			file(nodesFile, nodesAnnotation),
		},
	}
	metadata := &corev1.ConfigMapProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: test.Name},
		Items:                []corev1.KeyToPath{{Key: metadataFile, Path: metadataFile}},
	}
	projected := &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{DownwardAPI: annotations}, {ConfigMap: metadata}},
	}
	return corev1.Volume{Name: "briefing", VolumeSource: corev1.VolumeSource{Projected: projected}}
}

// briefedByMuster reports whether a driver waits for Muster's briefing, and not for a readyImage. It goes by the pod,
// since the controller's defaults can change under a running test.
func briefedByMuster(driver *corev1.Pod) bool {
	_, awaits := driver.Annotations[addressesAnnotation]
	return awaits
}

// configMap returns the files of the driver of a valid test.
func configMap(test *grpcv1.LoadTest) *corev1.ConfigMap {
	content, _ := scenarios(test)
	metadata := test.ObjectMeta
	metadata.Annotations = maps.Clone(metadata.Annotations)
	delete(metadata.Annotations, tracking.LedgerAnnotation)
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       test.Namespace,
			Name:            test.Name,
			Labels:          map[string]string{plan.MadeLabel: "true"},
			OwnerReferences: []metav1.OwnerReference{owner.Reference(test)},
		},
		Data: map[string]string{scenariosFile: content, metadataFile: string(toJSON(metadata))},
	}
}

// unready returns a member that the briefing has to wait for, or nil.
func unready(members []*member) *member {
	for _, m := range members {
		if m.pod == nil || m.pod.Status.PodIP == "" || (m.Role != grpcv1.DriverRole && !tracking.Ready(m.pod)) {
			return m
		}
	}
	return nil
}

// podInfo and nodeInfo are the format of node_info.json.
type (
	podInfo  struct{ Name, PodIP, NodeName string }
	nodeInfo struct {
		Clients []podInfo
		Driver  podInfo
		Servers []podInfo
	}
)

func infoOf(pod *corev1.Pod) podInfo {
	return podInfo{Name: pod.Name, PodIP: pod.Status.PodIP, NodeName: pod.Spec.NodeName}
}

// brief tells the driver of its workers. Servers come before clients, and each in the order in which they got ready.
func brief(driver *corev1.Pod, members []*member) plan.Effect {
	readySince := func(m *member) time.Time {
		return tracking.Condition(m.pod, corev1.PodReady).LastTransitionTime.Time
	}
	byReadiness := slices.SortedStableFunc(slices.Values(members), func(a, b *member) int {
		return readySince(a).Compare(readySince(b))
	})
	nodes := nodeInfo{Driver: infoOf(driver)}
	for _, m := range byReadiness {
		switch m.Role {
		case grpcv1.ServerRole:
			nodes.Servers = append(nodes.Servers, infoOf(m.pod))
		case grpcv1.ClientRole:
			nodes.Clients = append(nodes.Clients, infoOf(m.pod))
		}
	}
	var addresses []string
	for _, worker := range slices.Concat(nodes.Servers, nodes.Clients) {
		addresses = append(addresses, net.JoinHostPort(worker.PodIP, fmt.Sprint(driverPort)))
	}
	annotations := plan.Fields{
		addressesAnnotation: strings.Join(addresses, ","),
		nodesAnnotation:     string(toJSON(nodes)),
	}
	changes := plan.Fields{"metadata": plan.Fields{"annotations": annotations}}
	return plan.Pods.Patch(driver, types.MergePatchType, changes)
}
