package loadtest

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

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

	briefingDir = "/var/data/briefing"
	workersDir  = "/var/data/qps_workers"

	addressesFile, metadataFile, nodesFile, scenariosFile = "addresses", "metadata.json", "node_info.json", "scenarios.json"

	awaitBriefing = `trap 'exit 143' TERM; until [ -s ` + briefingDir + `/` + nodesFile + ` ]; do sleep 0.1; done; cp -L ` + briefingDir + `/* ` + workersDir
)

func (c *Component) equipDriver(pod *corev1.Pod) {
	spec := &pod.Spec
	workers := corev1.VolumeMount{Name: "worker-addresses", MountPath: workersDir}
	outputs := []corev1.EnvVar{
		variable("METADATA_OUTPUT_FILE", workersDir+"/"+metadataFile),
		variable("NODE_INFO_OUTPUT_FILE", workersDir+"/"+nodesFile),
	}
	spec.Volumes = append(
		spec.Volumes,
		emptyDir(workers.Name),
		corev1.Volume{Name: "scenarios", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: c.test.Name},
			},
		}},
	)

	main := &spec.Containers[0]
	main.VolumeMounts = append(
		main.VolumeMounts,
		workers,
		corev1.VolumeMount{Name: "scenarios", MountPath: "/src/scenarios", ReadOnly: true},
	)
	main.Env = slices.Concat(
		main.Env,
		[]corev1.EnvVar{
			variable("QPS_WORKERS_FILE", workersDir+"/"+addressesFile),
			variable("SCENARIOS_FILE", "/src/scenarios/"+scenariosFile),
		},
		outputs,
	)
	if results := c.test.Spec.Results; results != nil {
		main.Env = append(main.Env, variableIfSet("BQ_RESULT_TABLE", results.BigQueryTable)...)
	}
	if strings.EqualFold(c.test.Annotations["enablePrometheus"], "true") {
		main.Env = append(main.Env, variable("ENABLE_PROMETHEUS", "true"))
	}

	ready := corev1.Container{Name: "ready", VolumeMounts: []corev1.VolumeMount{workers}}
	ready.Image = c.defaults.ReadyImage
	if ready.Image != "" {
		ready.Command = []string{"ready"}
		ready.Args = []string{c.test.Name}
		spec.AutomountServiceAccountToken = nil
		ready.Env = append(
			slices.Clone(outputs),
			variable("READY_OUTPUT_FILE", workersDir+"/"+addressesFile),
			variable("READY_TIMEOUT", fmt.Sprintf("%ds", c.test.Spec.TimeoutSeconds)),
		)
	} else {
		ready.Image = main.Image
		ready.ImagePullPolicy = main.ImagePullPolicy
		ready.Command = []string{"sh", "-c", awaitBriefing}
		ready.SecurityContext = main.SecurityContext
		ready.VolumeMounts = append(
			ready.VolumeMounts,
			corev1.VolumeMount{Name: "briefing", MountPath: briefingDir, ReadOnly: true},
		)
		spec.Volumes = append(spec.Volumes, briefingVolume(c.test))
		pod.Annotations = map[string]string{addressesAnnotation: ""}
	}
	spec.InitContainers = append(spec.InitContainers, ready)
}

func briefingVolume(test *grpcv1.LoadTest) corev1.Volume {
	file := func(name, annotation string) corev1.DownwardAPIVolumeFile {
		return corev1.DownwardAPIVolumeFile{
			Path:     name,
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotation + "']"},
		}
	}
	return corev1.Volume{
		Name: "briefing",
		VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{
				DownwardAPI: &corev1.DownwardAPIProjection{
					Items: []corev1.DownwardAPIVolumeFile{
						file(addressesFile, addressesAnnotation),
						file(nodesFile, nodesAnnotation),
					},
				},
			},
			{
				ConfigMap: &corev1.ConfigMapProjection{
					LocalObjectReference: corev1.LocalObjectReference{Name: test.Name},
					Items:                []corev1.KeyToPath{{Key: metadataFile, Path: metadataFile}},
				},
			},
		}}},
	}
}

// briefedByMuster goes by the pod, since the controller's defaults can change under a running test.
func briefedByMuster(driver *corev1.Pod) bool {
	_, awaits := driver.Annotations[addressesAnnotation]
	return awaits
}

// configMap is for a valid test.
func configMap(test *grpcv1.LoadTest) *corev1.ConfigMap {
	content, _ := scenarios(test)
	metadata := test.ObjectMeta
	metadata.Annotations = maps.Clone(metadata.Annotations)
	delete(metadata.Annotations, tracking.LedgerAnnotation)
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: test.Namespace,
			Name:      test.Name,
			Labels: map[string]string{
				plan.MadeLabel: "true",
			},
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

func brief(driver *corev1.Pod, members []*member) plan.Effect {
	type node struct{ Name, PodIP, NodeName string }
	nodeOf := func(pod *corev1.Pod) node {
		return node{Name: pod.Name, PodIP: pod.Status.PodIP, NodeName: pod.Spec.NodeName}
	}
	byReadiness := slices.SortedStableFunc(slices.Values(members), func(a, b *member) int {
		return tracking.Condition(
			a.pod,
			corev1.PodReady,
		).LastTransitionTime.Compare(
			tracking.Condition(b.pod, corev1.PodReady).LastTransitionTime.Time,
		)
	})
	var addresses []string
	nodes := map[string][]node{}
	for _, role := range []string{grpcv1.ServerRole, grpcv1.ClientRole} {
		for _, m := range byReadiness {
			if m.Role == role {
				nodes[role] = append(nodes[role], nodeOf(m.pod))
				addresses = append(addresses, net.JoinHostPort(m.pod.Status.PodIP, fmt.Sprint(driverPort)))
			}
		}
	}
	return plan.Pods.Patch(driver, types.MergePatchType, plan.Fields{"metadata": plan.Fields{"annotations": plan.Fields{
		addressesAnnotation: strings.Join(addresses, ","),
		nodesAnnotation: string(
			toJSON(
				map[string]any{
					"Driver":  nodeOf(driver),
					"Servers": nodes[grpcv1.ServerRole],
					"Clients": nodes[grpcv1.ClientRole],
				},
			),
		),
	}}})
}
