package node

import (
	"maps"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// maxFitted bounds the nodes that Fit adds for one set of pods.
const maxFitted = 1000

// Fitting is the nodes that were added for a set of pods, and how they differ from the others.
type Fitting struct {
	Nodes     []Shape
	Resources corev1.ResourceList
	Labels    map[string]string
}

// Fit returns the nodes to add to existing, which are of the shape base, so that count
// pods like this one can all run at once. It adds none if they already can.
func Fit(existing []Shape, base Shape, spec corev1.PodSpec, count int) Fitting {
	pod := &corev1.Pod{Spec: spec}
	need := requests(pod)
	room := 0
	for _, shape := range existing {
		if selects(pod, shape) {
			room += podsPerNode(pod, need, shape.Resources)
		}
	}
	if room >= count {
		return Fitting{}
	}
	fitting := Fitting{Resources: corev1.ResourceList{}, Labels: requiredLabels(spec)}
	for name, quantity := range need {
		if quantity.Cmp(base.Resources[name]) > 0 {
			fitting.Resources[name] = quantity
		}
	}
	resources, labels := maps.Clone(base.Resources), maps.Clone(base.Labels)
	maps.Copy(resources, fitting.Resources)
	delete(labels, corev1.LabelHostname)
	maps.Copy(labels, fitting.Labels)
	each := max(podsPerNode(pod, need, resources), 1)
	fitting.Nodes = Shapes(len(existing)+1, min((count-room+each-1)/each, maxFitted), resources, labels)
	return fitting
}

// requests are those of a pod that the API server has defaulted, which takes a missing request from the limit.
func requests(pod *corev1.Pod) corev1.ResourceList {
	pod = pod.DeepCopy()
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			merged := corev1.ResourceList{}
			maps.Copy(merged, containers[i].Resources.Limits)
			maps.Copy(merged, containers[i].Resources.Requests)
			containers[i].Resources.Requests = merged
		}
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

func selects(pod *corev1.Pod, shape Shape) bool {
	node := &corev1.Node{}
	node.Name, node.Labels = shape.Name, shape.Labels
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return matches && err == nil
}

func podsPerNode(pod *corev1.Pod, need, have corev1.ResourceList) int {
	most := float64(have.Pods().Value())
	if wantsNodeToItself(pod.Spec) {
		most = 1
	}
	for name, quantity := range need {
		if offered := have[name]; !quantity.IsZero() {
			most = min(most, float64(offered.MilliValue())/float64(quantity.MilliValue()))
		}
	}
	return int(math.Floor(most))
}

func wantsNodeToItself(spec corev1.PodSpec) bool {
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		return true
	}
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 || spec.HostNetwork })
	})
}

// requiredLabels satisfy the node selector and the first term of the required affinity.
func requiredLabels(spec corev1.PodSpec) map[string]string {
	labels := map[string]string{}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		if terms := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms; len(terms) > 0 {
			for _, requirement := range terms[0].MatchExpressions {
				if value, needed := satisfying(requirement); needed {
					labels[requirement.Key] = value
				}
			}
		}
	}
	maps.Copy(labels, spec.NodeSelector)
	return labels
}

func satisfying(r corev1.NodeSelectorRequirement) (value string, needed bool) {
	if len(r.Values) == 0 {
		return "true", r.Operator == corev1.NodeSelectorOpExists
	}
	bound, _ := strconv.Atoi(r.Values[0])
	switch r.Operator {
	case corev1.NodeSelectorOpGt:
		return strconv.Itoa(bound + 1), true
	case corev1.NodeSelectorOpLt:
		return strconv.Itoa(bound - 1), true
	default:
		return r.Values[0], r.Operator == corev1.NodeSelectorOpIn
	}
}
