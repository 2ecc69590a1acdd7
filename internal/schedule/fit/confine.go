package fit

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Confine returns an affinity that also requires one node. Terms are alternatives, so each must name it.
func Confine(affinity *corev1.Affinity, node string) *corev1.Affinity {
	confined := affinity.DeepCopy()
	if confined == nil {
		confined = &corev1.Affinity{}
	}
	if confined.NodeAffinity == nil {
		confined.NodeAffinity = &corev1.NodeAffinity{}
	}
	named := []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
	}
	required := &confined.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil {
		*required = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: named}}}
		return confined
	}
	for i := range (*required).NodeSelectorTerms {
		// An empty term matches no node, and the API server lets nothing be added to it.
		if term := &(*required).NodeSelectorTerms[i]; len(term.MatchExpressions)+len(term.MatchFields) > 0 {
			term.MatchFields = append(term.MatchFields, named...)
		}
	}
	return confined
}
