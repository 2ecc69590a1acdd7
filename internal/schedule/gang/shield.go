package gang

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// PreemptableKey is the annotation or label whose value "false" shields pods from eviction.
const PreemptableKey = "volcano.sh/preemptable"

var systemClasses = []string{"system-cluster-critical", "system-node-critical"}

// Evictable reports whether a job lets the pods that are like a sample be evicted.
func Evictable(job metav1.Object, sample *corev1.Pod) bool {
	if job.GetNamespace() == metav1.NamespaceSystem || slices.Contains(systemClasses, sample.Spec.PriorityClassName) {
		return false
	}
	// Volcano copies the job's value over the template's, and then reads the annotation before the label.
	sources := []map[string]string{job.GetAnnotations(), sample.Annotations, job.GetLabels(), sample.Labels}
	for _, values := range sources {
		if value, set := values[PreemptableKey]; set {
			// A value that does not parse shields the pods.
			allowed, _ := strconv.ParseBool(value)
			return allowed
		}
	}
	return true
}

// Shielded reports whether a pod itself forbids its eviction.
func Shielded(pod *corev1.Pod) bool { return !Evictable(pod, pod) }

func isNever(policy *corev1.PreemptionPolicy) bool {
	return ptr.Deref(policy, "") == corev1.PreemptNever
}

// samplesNeverEvict must see the sets before they are judged, since a stored template has no preemptionPolicy.
func samplesNeverEvict(sets []v1alpha1.PodSet) bool {
	return slices.ContainsFunc(
		sets,
		func(set v1alpha1.PodSet) bool { return isNever(set.Template.Spec.PreemptionPolicy) },
	)
}

// classesNeverEvict must see the sets after they are judged, since only a dry run names the cluster's default class.
func (m *Membership) classesNeverEvict(sets []v1alpha1.PodSet) bool {
	view := m.snapshot.View
	asBefore := m.roster != nil && m.roster.Gang.Spec.NeverEvicts
	return slices.ContainsFunc(sets, func(set v1alpha1.PodSet) bool {
		name := set.Template.Spec.PriorityClassName
		switch {
		case name == "":
			return set.Refusal != "" && asBefore
		case !view.Listed(plan.PriorityClasses.Resource):
			return asBefore
		default:
			class := plan.PriorityClasses.Get(view, plan.Key{Name: name})
			return class != nil && isNever(class.PreemptionPolicy)
		}
	})
}
