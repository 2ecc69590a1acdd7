package node

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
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

// Domain is nodes that are close.
type Domain struct {
	Labels map[string]string
	// PodsPerNode is how many pods of a set must be able to share a node, or 0.
	PodsPerNode int
	// Nodes is set in place of the others for a domain that exists. It names those on which the pods have room.
	Nodes map[string]bool
}

// Fitter grows a cluster until all the pods that it is told of can run at once.
type Fitter struct {
	Nodes []Shape
	// Base is the shape of the nodes to add.
	Base Shape
	// Domain is nil unless the pods that come next must keep to one.
	Domain *Domain
	// used has what earlier pods take of each node, and exclusive the nodes of pods that want one to themselves.
	used      map[string]corev1.ResourceList
	exclusive map[string]bool
}

// Fit makes room for count pods like this one.
func (f *Fitter) Fit(spec corev1.PodSpec, count int) Fitting {
	domain := ptr.Deref(f.Domain, Domain{})
	spec.NodeSelector = labels.Merge(domain.Labels, spec.NodeSelector)
	pod := Defaulted(&corev1.Pod{Spec: spec})
	need := needOf(pod)
	for _, shape := range f.Nodes {
		inDomain := domain.PodsPerNode == 0 && (domain.Nodes == nil || domain.Nodes[shape.Name])
		if inDomain && selects(pod, shape) {
			count -= f.take(shape, pod, need, count)
		}
	}
	fitting := Fitting{Resources: corev1.ResourceList{}, Labels: requiredLabels(spec)}
	for name, quantity := range need {
		quantity = quantity.DeepCopy()
		quantity.Mul(int64(max(1, min(count, domain.PodsPerNode))))
		if quantity.Cmp(f.Base.Resources[name]) > 0 {
			fitting.Resources[name] = quantity
		}
	}
	resources := maps.Clone(f.Base.Resources)
	maps.Copy(resources, fitting.Resources)
	inherited := maps.Clone(f.Base.Labels)
	delete(inherited, corev1.LabelHostname)
	for count > 0 && len(f.Nodes) < MaxNodes && len(fitting.Nodes) < maxFitted {
		shape := Shapes(f.freeNumber(), 1, resources, labels.Merge(inherited, fitting.Labels))[0]
		f.Nodes = append(f.Nodes, shape)
		fitting.Nodes = append(fitting.Nodes, shape)
		count -= f.take(shape, pod, need, min(count, cmp.Or(domain.PodsPerNode, count)))
	}
	return fitting
}

// Remaining returns the nodes with what the pods so far have left of them.
func (f *Fitter) Remaining() []Shape {
	shapes := slices.Clone(f.Nodes)
	for i, shape := range shapes {
		shapes[i].Resources = quota.Subtract(shape.Resources, f.used[shape.Name])
	}
	return shapes
}

// freeNumber passes over the names that the input has given its own nodes.
func (f *Fitter) freeNumber() int {
	number := len(f.Nodes) + 1
	for slices.ContainsFunc(f.Nodes, func(shape Shape) bool { return shape.Name == nameOf(number) }) {
		number++
	}
	return number
}

func needOf(pod *corev1.Pod) corev1.ResourceList {
	need := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
	maps.Copy(need, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	return need
}

// takeFirst puts a pod on the first of the nodes that has room for it.
func (f *Fitter) takeFirst(shapes []Shape, pod *corev1.Pod) (Shape, bool) {
	need := needOf(pod)
	for _, shape := range shapes {
		if !selects(pod, shape) {
			continue
		}
		if taken := f.take(shape, pod, need, 1); taken == 1 {
			return shape, true
		}
	}
	return Shape{}, false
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

// Defaulted takes each missing request of a pod from its limit, as the API server does.
func Defaulted(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			merged := corev1.ResourceList{}
			maps.Copy(merged, containers[i].Resources.Limits)
			maps.Copy(merged, containers[i].Resources.Requests)
			containers[i].Resources.Requests = merged
		}
	}
	return pod
}

func selects(pod *corev1.Pod, shape Shape) bool {
	node := shape.Object()
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	repels := func(taint corev1.Taint) bool {
		tolerated := scheduling.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, &taint, true)
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerated
	}
	return matches && err == nil && !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, repels)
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
	wanted := map[string]string{}
	affinity := ptr.Deref(ptr.Deref(spec.Affinity, corev1.Affinity{}).NodeAffinity, corev1.NodeAffinity{})
	required := ptr.Deref(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{})
	if len(required.NodeSelectorTerms) > 0 {
		for _, requirement := range required.NodeSelectorTerms[0].MatchExpressions {
			if value, needed := satisfying(requirement); needed {
				wanted[requirement.Key] = value
			}
		}
	}
	maps.Copy(wanted, spec.NodeSelector)
	return wanted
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
