package workload

import (
	"cmp"
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

// PodSet is the pods that an object makes from one template.
type PodSet struct {
	// Field is the path of the template, and ends in a dot unless it is empty.
	Field    string
	Template corev1.PodTemplateSpec
	// Count is how many of the pods run at once.
	Count int
	// Sample is one of the pods. It is set if the API server does not validate the template as part of the job.
	Sample *corev1.Pod
	// ContainerFields has the paths of containers by name, if the manifest has no template.
	ContainerFields map[string]string
	// Made is the name of a ConfigMap that the controller makes, and that the input therefore need not have.
	Made string
	// Topology has the rules of the job's own fields.
	Topology []v1alpha1.TopologyRule
}

// Rules adds those of the template's annotations to the Topology.
func (s PodSet) Rules() []v1alpha1.TopologyRule {
	var set v1alpha1.PodSet
	gang.Annotate(&set, s.Field, s.Template.Annotations)
	gang.AddRules(&set, s.Topology...)
	return set.Topology
}

// Containers yields the init containers and then the others, each with its path in the manifest.
func (s PodSet) Containers() iter.Seq2[string, *corev1.Container] {
	return func(yield func(string, *corev1.Container) bool) {
		yieldAll := func(list string, containers []corev1.Container) bool {
			for i := range containers {
				inTemplate := fmt.Sprintf("%sspec.%s[%d]", s.Field, list, i)
				if !yield(cmp.Or(s.ContainerFields[containers[i].Name], inTemplate), &containers[i]) {
					return false
				}
			}
			return true
		}
		if yieldAll("initContainers", s.Template.Spec.InitContainers) {
			yieldAll("containers", s.Template.Spec.Containers)
		}
	}
}

// NameOrSample returns a job's name. If the API server has yet to generate it, the result has the right length.
func NameOrSample(job plan.Object) string {
	return cmp.Or(job.GetName(), job.GetGenerateName()+"xxxxx")
}
