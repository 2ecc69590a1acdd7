package gang

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/topology"
)

// roundsToLookBack bounds the search for the pods of earlier rounds, since a ledger may claim any number.
const roundsToLookBack = 64

// Annotate gives a set the topology that Kueue's annotations ask for. Sets that share a name share its domains.
func Annotate(set *v1alpha1.PodSet, name string, annotations map[string]string) {
	rules, err := topology.FromAnnotations(name, annotations)
	set.Topology = rules
	set.TopologyError = ""
	if err != nil {
		set.Topology = nil
		set.TopologyError = err.Error()
	}
}

// AddRules adds those of a job's own fields to a set, the widest first. They go before its annotations' of equal width.
func AddRules(set *v1alpha1.PodSet, rules ...v1alpha1.TopologyRule) {
	set.Topology = topology.WidestFirst(slices.Concat(rules, set.Topology))
}

func hasHardRules(spec v1alpha1.GangSpec) bool {
	isHard := func(set v1alpha1.PodSet) bool { return topology.AnyRequired(set.Topology) }
	return slices.ContainsFunc(spec.PodSets, isHard)
}

// hardAnnotation is on a Gang that was sent with hard rules. An earlier release's CRD drops those, and not this.
const hardAnnotation = "muster.dev/hard-topology"

// markHardRules changes the Gang, and leaves its map of annotations as it is.
func markHardRules(g *v1alpha1.Gang) *v1alpha1.Gang {
	g.Annotations = maps.Clone(g.Annotations)
	delete(g.Annotations, hardAnnotation)
	if hasHardRules(g.Spec) {
		metav1.SetMetaDataAnnotation(&g.ObjectMeta, hardAnnotation, "true")
	}
	return g
}

// LostItsRules reports whether the API server has dropped a Gang's hard rules.
func LostItsRules(g *v1alpha1.Gang) bool {
	return g.Annotations[hardAnnotation] != "" && !hasHardRules(g.Spec)
}

// awaitsEarlierPods keeps a gang with a hard topology from starting in one domain while its last round is still at
// work in another.
func (m *Membership) awaitsEarlierPods(spec v1alpha1.GangSpec) bool {
	if spec.Group != nil || !hasHardRules(spec) {
		return false
	}
	stays := func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && len(pod.OwnerReferences) > 0 }
	for round := max(0, m.ticket.Round-roundsToLookBack); round < m.ticket.Round; round++ {
		key := plan.Key{Namespace: m.job.GetNamespace(), Name: m.nameOf(round)}
		if slices.ContainsFunc(LivePods.Find(m.snapshot.View, key.String()), stays) {
			return true
		}
	}
	return false
}
