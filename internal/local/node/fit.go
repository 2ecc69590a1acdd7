package node

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

const (
	// MaxNodes is the size of the largest local cluster.
	MaxNodes = 5000
	// maxFitted bounds the nodes that Fit adds for one set of pods.
	maxFitted = 1000
)

// Fitting is the nodes that were added for a set of pods, and how they differ from the others.
type Fitting struct {
	Nodes     []Shape
	Resources corev1.ResourceList
	Labels    map[string]string
}

// Fitter grows a cluster until all the pods that it is told of can run at once.
type Fitter struct {
	Nodes []Shape
	// Base is the shape of the nodes to add.
	Base Shape
	// used has what earlier pods take of each node, and exclusive the nodes of pods that want one to themselves.
	used      map[string]corev1.ResourceList
	exclusive map[string]bool
}

// Fit makes room for count pods like this one.
func (f *Fitter) Fit(spec corev1.PodSpec, count int) Fitting {
	pod := &corev1.Pod{Spec: spec}
	need := requests(pod)
	need[corev1.ResourcePods] = resource.MustParse("1")
	for _, shape := range f.Nodes {
		if selects(pod, shape) {
			count -= f.take(shape, pod, need, count)
		}
	}
	fitting := Fitting{Resources: corev1.ResourceList{}, Labels: requiredLabels(spec)}
	for name, quantity := range need {
		if quantity.Cmp(f.Base.Resources[name]) > 0 {
			fitting.Resources[name] = quantity
		}
	}
	resources := maps.Clone(f.Base.Resources)
	labels := maps.Clone(f.Base.Labels)
	maps.Copy(resources, fitting.Resources)
	delete(labels, corev1.LabelHostname)
	maps.Copy(labels, fitting.Labels)
	for count > 0 && len(f.Nodes) < MaxNodes && len(fitting.Nodes) < maxFitted {
		shape := Shapes(len(f.Nodes)+1, 1, resources, labels)[0]
		f.Nodes = append(f.Nodes, shape)
		fitting.Nodes = append(fitting.Nodes, shape)
		count -= f.take(shape, pod, need, count)
	}
	return fitting
}

// take puts up to count pods on a node, and returns how many.
func (f *Fitter) take(shape Shape, pod *corev1.Pod, need corev1.ResourceList, count int) (taken int) {
	if f.used == nil {
		f.used = map[string]corev1.ResourceList{}
		f.exclusive = map[string]bool{}
	}
	alone := wantsNodeToItself(pod.Spec)
	for ; taken < count && (!alone || !f.exclusive[shape.Name]); taken++ {
		used := quota.Add(f.used[shape.Name], need)
		for name, quantity := range used {
			if quantity.Cmp(shape.Resources[name]) > 0 {
				return taken
			}
		}
		f.used[shape.Name] = used
		f.exclusive[shape.Name] = alone || f.exclusive[shape.Name]
	}
	return taken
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
	node.Name = shape.Name
	node.Labels = shape.Labels
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return matches && err == nil
}

func wantsNodeToItself(spec corev1.PodSpec) bool {
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil &&
		len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 {
		return true
	}
	onHost := func(port corev1.ContainerPort) bool { return port.HostPort != 0 || spec.HostNetwork }
	listensOnHost := func(c corev1.Container) bool { return slices.ContainsFunc(c.Ports, onHost) }
	return slices.ContainsFunc(spec.Containers, listensOnHost)
}

// requiredLabels satisfy the node selector and the first term of the required affinity.
func requiredLabels(spec corev1.PodSpec) map[string]string {
	labels := map[string]string{}
	affinity := ptr.Deref(ptr.Deref(spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	required := ptr.Deref(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{})
	if len(required.NodeSelectorTerms) > 0 {
		for _, requirement := range required.NodeSelectorTerms[0].MatchExpressions {
			if value, needed := satisfying(requirement); needed {
				labels[requirement.Key] = value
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
