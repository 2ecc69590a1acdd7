package rivals

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/kinds"
)

// Program is another project's controller or scheduler.
type Program struct {
	Title string
	// kinds are those that it and Muster cannot both run.
	kinds kinds.Names
	// lease is the name of the Lease that it holds, if it elects a leader.
	lease string
	// isIn recognises the program in the pod template of a workload in some namespace.
	isIn func(namespace string, pod *corev1.PodTemplateSpec) bool
}

// Volcano's chart names its workloads after the release, and elects no leader by default. So they are known by their
// label, or by their image in any registry.
var (
	// volcanoController also makes implicit PodGroups, and writes the status of queues.
	volcanoController = &Program{
		Title: "Volcano's controller",
		kinds: kinds.Names{"volcano-jobs", "podgroups", "volcano-cronjobs", "jobflows"},
		lease: "vc-controller-manager",
		isIn:  byLabelOrImage("volcano-controller", "vc-controller-manager"),
	}
	// VolcanoScheduler writes the status of every PodGroup and queue. With either kind, Muster writes that of queues.
	VolcanoScheduler = &Program{
		Title: "Volcano's scheduler",
		kinds: kinds.Names{"volcano-jobs", "podgroups"},
		lease: "volcano",
		isIn:  byLabelOrImage("volcano-scheduler", "vc-scheduler"),
	}
)

// grpcController has the label of every Kubebuilder project, and an image that each user builds. Only its namespace
// and its Lease are its own.
var grpcController = &Program{
	Title: "gRPC's controller",
	kinds: kinds.Names{"loadtests"},
	lease: "284e7070.e2etest.grpc.io",
	isIn: func(namespace string, pod *corev1.PodTemplateSpec) bool {
		return namespace == "test-infra-system" && pod.Labels["control-plane"] == "controller-manager"
	},
}

var programs = []*Program{volcanoController, VolcanoScheduler, grpcController}

// Kinds returns those that the program and Muster cannot both run.
func (p *Program) Kinds() (contested kinds.Set) {
	for _, definition := range kinds.All {
		if slices.Contains(p.kinds, definition.Name) {
			contested = append(contested, definition)
		}
	}
	return contested
}

func byLabelOrImage(app, image string) func(string, *corev1.PodTemplateSpec) bool {
	hasImage := func(container corev1.Container) bool { return imageName(container.Image) == image }
	return func(_ string, pod *corev1.PodTemplateSpec) bool {
		return pod.Labels["app"] == app || slices.ContainsFunc(pod.Spec.Containers, hasImage)
	}
}

// imageName drops the registry, the path, the tag and the digest.
func imageName(reference string) string {
	name, _, _ := strings.Cut(path.Base(reference), "@")
	name, _, _ = strings.Cut(name, ":")
	return name
}
