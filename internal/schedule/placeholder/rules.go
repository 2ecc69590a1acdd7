package placeholder

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/topology"
)

// dropRules takes out all rules about other pods.
func dropRules(spec *corev1.PodSpec) {
	spec.TopologySpreadConstraints = nil
	if spec.Affinity != nil {
		spec.Affinity.PodAffinity = nil
		spec.Affinity.PodAntiAffinity = nil
	}
}

// redirectRules makes the hard rules among a gang's pods hold among its placeholders. Admission weighs no soft ones.
func (l *lineup) redirectRules(spec *corev1.PodSpec) {
	var near, apart []corev1.PodAffinityTerm
	if spec.Affinity != nil && spec.Affinity.PodAffinity != nil {
		near = spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil {
		apart = spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	spread := spec.TopologySpreadConstraints
	dropRules(spec)
	// A gang that has started has real pods to be near.
	started := l.Status.PlacedAt != nil
	for _, term := range near {
		if own := l.amongPlaceholders(term); own != nil && !started {
			term = *own
		}
		requireNear(spec, merged(term))
	}
	for _, term := range apart {
		requireApart(spec, merged(term))
		if own := l.amongPlaceholders(term); own != nil {
			requireApart(spec, *own)
		}
	}
	for _, constraint := range spread {
		constraint.MatchLabelKeys = nil
		if sets := l.selectedBy(constraint.LabelSelector); len(sets) > 0 {
			constraint.LabelSelector = l.selectorOf(sets)
		}
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, constraint)
		}
	}
}

// merged drops the keys that the API server has already added to the term's selector.
func merged(term corev1.PodAffinityTerm) corev1.PodAffinityTerm {
	term.MatchLabelKeys = nil
	term.MismatchLabelKeys = nil
	return term
}

// amongPlaceholders returns nil for a term that selects none of the gang's pods.
func (l *lineup) amongPlaceholders(term corev1.PodAffinityTerm) *corev1.PodAffinityTerm {
	elsewhere := len(term.Namespaces) > 0 && term.NamespaceSelector == nil &&
		!slices.Contains(term.Namespaces, l.Gang.Namespace)
	sets := l.selectedBy(term.LabelSelector)
	if elsewhere || len(sets) == 0 {
		return nil
	}
	return &corev1.PodAffinityTerm{TopologyKey: term.TopologyKey, LabelSelector: l.selectorOf(sets)}
}

func (l *lineup) selectedBy(labelSelector *metav1.LabelSelector) []*gang.Set {
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	return slices.DeleteFunc(slices.Clone(l.Sets), func(set *gang.Set) bool {
		return err != nil || !selector.Matches(labels.Set(set.Template.Labels))
	})
}

func (l *lineup) selectorOf(sets []*gang.Set) *metav1.LabelSelector {
	inSets := metav1.LabelSelectorRequirement{Key: setLabel, Operator: metav1.LabelSelectorOpIn}
	for _, set := range sets {
		inSets.Values = append(inSets.Values, hashOf([]byte(set.Name)))
	}
	return &metav1.LabelSelector{
		MatchLabels:      map[string]string{GangLabel: gang.NameHash(l.Gang.UID)},
		MatchExpressions: []metav1.LabelSelectorRequirement{inSets},
	}
}

// confine adds what the gang's queue and topology ask of the nodes of a set.
func (l *lineup) confine(spec *corev1.PodSpec, set *gang.Set) {
	request := l.Status.NodeRequest
	if request == nil {
		return
	}
	if len(request.NodeGroups) > 0 {
		requireOfNodes(spec, isIn(fit.NodeGroupLabel, request.NodeGroups...))
	}
	if len(request.ExcludedNodeGroups) > 0 {
		outside := isIn(fit.NodeGroupLabel, request.ExcludedNodeGroups...)
		outside.Operator = corev1.NodeSelectorOpNotIn
		requireOfNodes(spec, outside)
	}
	if request.Zone != "" && topology.AnyRequired(set.Topology) {
		requireOfNodes(spec, isIn(corev1.LabelTopologyZone, request.Zone))
	}
}

func isIn(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func affinityOf(spec *corev1.PodSpec) *corev1.Affinity {
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	return spec.Affinity
}

func nodeAffinityOf(spec *corev1.PodSpec) *corev1.NodeAffinity {
	affinity := affinityOf(spec)
	if affinity.NodeAffinity == nil {
		affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	return affinity.NodeAffinity
}

// requireOfNodes adds to each term, since terms are alternatives.
func requireOfNodes(spec *corev1.PodSpec, requirement corev1.NodeSelectorRequirement) {
	required := &nodeAffinityOf(spec).RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil {
		*required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
	}
	for i := range (*required).NodeSelectorTerms {
		term := &(*required).NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions, requirement)
	}
}

func requireNear(spec *corev1.PodSpec, term corev1.PodAffinityTerm) {
	affinity := affinityOf(spec)
	if affinity.PodAffinity == nil {
		affinity.PodAffinity = &corev1.PodAffinity{}
	}
	terms := &affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, term)
}

func requireApart(spec *corev1.PodSpec, term corev1.PodAffinityTerm) {
	affinity := affinityOf(spec)
	if affinity.PodAntiAffinity == nil {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{}
	}
	terms := &affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, term)
}
