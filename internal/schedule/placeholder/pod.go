package placeholder

import (
	"fmt"
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	// SchedulerName is that of no scheduler, so a placeholder takes no room.
	SchedulerName = "muster-placeholder"
	// GangLabel and setLabel stand in for the job's own labels, which its Services and budgets select.
	GangLabel = "muster.dev/placeholder"
	setLabel  = "muster.dev/placeholder-set"

	// image is never pulled.
	image      = "muster.dev/placeholder"
	nameInfix  = "-placeholder-"
	paddingSet = "(sums)"
)

// model is what the placeholders of like members share.
type model struct {
	spec corev1.PodSpec
	// set is the value of setLabel. hash covers all of the model, so a placeholder that is outdated has another name.
	set, hash string
}

func newModel(set string, spec corev1.PodSpec) model {
	harden(&spec)
	// A pod spec always encodes, and sorts its maps as it does.
	data, _ := spec.Marshal()
	return model{spec: spec, set: hashOf([]byte(set)), hash: hashOf(append(data, set...))}
}

func hashOf(data []byte) string {
	hash := fnv.New32a()
	_, _ = hash.Write(data)
	return fmt.Sprintf("%08x", hash.Sum32())
}

// asking is the model for members that are like a pod, and have no seat.
func (l *lineup) asking(set *gang.Set, like *corev1.Pod) model {
	spec := specLike(like, set.SeatSize())
	l.redirectRules(&spec)
	l.confine(&spec, set)
	return newModel(set.Name, spec)
}

// keeping is the model for a member that has a seat. Karpenter would ignore a pod that required the node.
func (l *lineup) keeping(set *gang.Set, node *corev1.Node) model {
	spec := specLike(set.TemplatePod(), set.SeatSize())
	dropRules(&spec)
	if hostname := node.Labels[corev1.LabelHostname]; hostname != "" {
		onNode := []corev1.NodeSelectorRequirement{isIn(corev1.LabelHostname, hostname)}
		nodeAffinityOf(&spec).PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
			{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: onNode}},
		}
	}
	return newModel(set.Name, spec)
}

// padding is the model for pods of which only the size is known. They may go where the first set may.
func (l *lineup) padding(size fit.Amounts) model {
	first := l.Sets[0]
	like := specLike(first.TemplatePod(), nil)
	dropRules(&like)
	spec := corev1.PodSpec{
		Containers: []corev1.Container{{
			Name:      "sums",
			Resources: corev1.ResourceRequirements{Requests: size.List(), Limits: size.List()},
		}},
		NodeSelector:      like.NodeSelector,
		Affinity:          like.Affinity,
		Tolerations:       like.Tolerations,
		PriorityClassName: like.PriorityClassName,
	}
	l.confine(&spec, first)
	return newModel(paddingSet, spec)
}

// specLike has what decides where a pod fits, and needs as much as a seat of some size.
func specLike(pod *corev1.Pod, size fit.Amounts) corev1.PodSpec {
	template := fit.TemplateOf(pod)
	spec := *template.Spec.DeepCopy()
	// The API server fills in the priority, and takes an overhead only from a RuntimeClass.
	spec.Priority = nil
	spec.Overhead = nil
	// An ephemeral volume would be provisioned for nothing, and Pod Security forbids the others.
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil })
	dropDeviceClaims(&spec)
	lacking := size.Beyond(fit.NeedsOf(&corev1.Pod{Spec: spec}))
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if lacking[name] > 0 && len(spec.Containers) > 0 {
			enlarge(&spec, name, lacking)
		}
	}
	return spec
}

// dropDeviceClaims keeps Kubernetes from making claims for a placeholder, which a quota would count.
func dropDeviceClaims(spec *corev1.PodSpec) {
	spec.ResourceClaims = nil
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].Resources.Claims = nil
		}
	}
}

// enlarge also adds to each init container that ends, since the pod needs the larger of those and the rest.
func enlarge(spec *corev1.PodSpec, name corev1.ResourceName, by fit.Amounts) {
	if spec.Resources != nil && fit.AmountsOf(spec.Resources.Requests)[name] > 0 {
		addTo(spec.Resources, name, by)
		return
	}
	addTo(&spec.Containers[0].Resources, name, by)
	for i, c := range spec.InitContainers {
		if c.RestartPolicy == nil {
			addTo(&spec.InitContainers[i].Resources, name, by)
		}
	}
}

func addTo(resources *corev1.ResourceRequirements, name corev1.ResourceName, by fit.Amounts) {
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	request := resources.Requests[name]
	request.Add(*by.Quantity(name))
	resources.Requests[name] = request
	if limit, limited := resources.Limits[name]; limited {
		limit.Add(*by.Quantity(name))
		resources.Limits[name] = limit
	}
}

// harden makes a spec complete, and meet the restricted level of Pod Security.
func harden(spec *corev1.PodSpec) {
	spec.SchedulerName = SchedulerName
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.AutomountServiceAccountToken = new(false)
	spec.TerminationGracePeriodSeconds = new(int64(0))
	spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].Image = image
			containers[i].ImagePullPolicy = corev1.PullNever
			containers[i].SecurityContext = &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				ReadOnlyRootFilesystem:   new(true),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			}
		}
	}
}

// podFor shares memory with the model.
func (m model) podFor(g *v1alpha1.Gang, seat gang.Seat) *corev1.Pod {
	owner := metav1.NewControllerRef(g, plan.Gangs.GroupVersionKind)
	owner.BlockOwnerDeletion = nil
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       g.Namespace,
			Name:            fmt.Sprintf("%s%s%s-%d", g.Name, nameInfix, m.hash, seat.Member),
			OwnerReferences: []metav1.OwnerReference{*owner},
			// The spec has the sidecars of a mesh already.
			Labels:      map[string]string{GangLabel: gang.NameHash(g.UID), setLabel: m.set, istioInject: "false"},
			Annotations: map[string]string{linkerdInject: "disabled"},
		},
		Spec: m.spec,
	}
	gang.MarkPlaceholder(pod, g.Name, seat)
	return pod
}

const (
	istioInject   = "sidecar.istio.io/inject"
	linkerdInject = "linkerd.io/inject"
)
