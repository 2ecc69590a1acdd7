package podgroup

import (
	"cmp"
	"fmt"
	"hash/fnv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// guests files pods under the key of their group.
var guests = plan.Deriving(plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if !joins(pod) {
		return nil
	}
	return []string{gang.GroupOf(pod).String()}
}), parseGuest)

// joins also takes the pods that name a group and were never gated, such as those that Volcano has bound.
// The pods of Muster's own Volcano Jobs name a group too, and are in none.
func joins(pod *corev1.Pod) bool {
	if tracking.InPodGroup(pod) {
		return true
	}
	namesGroup := pod.Annotations[scheduling.KubeGroupNameAnnotationKey] != ""
	return namesGroup && !gang.Enrolled(pod) && (pod.Spec.NodeName != "" || tracking.Stranded(pod))
}

// guest is a pod of a group. Decisions share it.
type guest struct {
	*corev1.Pod
	task string
	// shape is equal for gated pods that differ at most in their labels and in which claims they mount.
	shape string
}

func parseGuest(pod *corev1.Pod) *guest {
	g := &guest{Pod: pod, task: cmp.Or(pod.Annotations[volcano.TaskSpecKey], pod.Labels[volcano.TaskSpecKey])}
	if !g.waits() {
		return g
	}
	spec := fit.TemplateOf(pod).Spec
	volumes := len(spec.Volumes)
	spec.Volumes = nil
	// A pod spec always encodes, and sorts its maps as it does.
	data, _ := spec.Marshal()
	g.shape = digest(g.task, volumes, data)
	if annotated := g.annotatedTopology(); annotated != "" {
		g.shape = digest(g.shape, annotated)
	}
	return g
}

// taskName is "" unless the task can be part of a set's name.
func (g *guest) taskName() string {
	if len(validation.IsValidLabelValue(g.task)) > 0 {
		return ""
	}
	return g.task
}

func digest(parts ...any) string {
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%#v", parts)
	return fmt.Sprintf("%016x", hash.Sum64())
}

func (g *guest) waits() bool { return tracking.Gated(g.Pod) && tracking.Active(g.Pod) }

// runs is true from the moment that the scheduler may have the pod.
func (g *guest) runs() bool {
	return !tracking.Gated(g.Pod) && tracking.Active(g.Pod) && !tracking.Stranded(g.Pod)
}

func (g *guest) unbound() bool { return g.Spec.NodeName == "" }

// done is false for a pod that has exited well because it was deleted.
func (g *guest) done() bool {
	return g.Status.Phase == corev1.PodSucceeded && g.DeletionTimestamp == nil
}

// firstToStart puts the higher priority first, and then the older pod.
func firstToStart(a, b *guest) int {
	return cmp.Or(
		cmp.Compare(ptr.Deref(b.Spec.Priority, 0), ptr.Deref(a.Spec.Priority, 0)),
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(len(a.Name), len(b.Name)),
		cmp.Compare(a.Name, b.Name),
	)
}

func podsOf(guests []*guest) []*corev1.Pod {
	pods := make([]*corev1.Pod, len(guests))
	for i, g := range guests {
		pods[i] = g.Pod
	}
	return pods
}
