package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// remembered bounds the eligibilities and rankings that are kept, since each is as large as the cluster.
const remembered = 64

// eligibility is the verdict of the rules that no placement changes.
type eligibility struct {
	eligible []*site
	// objections counts the other nodes, by what the rule says.
	objections   map[string]int
	missingClaim string
}

// wishes is equal for pods that the same nodes suit.
func wishes(pod *corev1.Pod) string {
	read := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	if pod.Spec.Affinity != nil {
		read.Affinity = &corev1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	// A pod spec always encodes, and sorts its maps as it does.
	key, _ := read.Marshal()
	for _, v := range pod.Spec.Volumes {
		if claim := v.PersistentVolumeClaim; claim != nil {
			key = fmt.Appendf(key, " %s/%s", pod.Namespace, claim.ClaimName)
		}
	}
	return string(key)
}

func (r *Room) eligibilityOf(pod *corev1.Pod) *eligibility {
	return recall(r.eligibilities, wishes(pod), func() *eligibility {
		volumes, missing := volumeRule(r.view, pod)
		e := &eligibility{objections: map[string]int{}, missingClaim: missing}
		fixed := append(nodeRules(pod), volumes)
		for _, n := range r.nodes {
			if objection := fixed.objection(n.info()); objection != "" {
				e.objections[objection]++
			} else {
				e.eligible = append(e.eligible, n.site)
			}
		}
		return e
	})
}

func recall[K comparable, V any](memory map[K]*V, key K, compute func() *V) *V {
	if memory[key] == nil {
		if len(memory) == remembered {
			clear(memory)
		}
		memory[key] = compute()
	}
	return memory[key]
}

// Likeness is equal for demands that would meet the same fate. It is empty if that depends on the labels of pods.
func (r *Room) Likeness(demands []Demand, limits Limits) (likeness string) {
	if r.repellers > 0 || (limits.Later != nil && limits.Later.repellers > 0) ||
		slices.ContainsFunc(demands, func(d Demand) bool { return mindsNeighbours(d.Pod) || usesHostPorts(d.Pod) }) {
		return ""
	}
	for _, d := range demands {
		likeness += fmt.Sprintln(d.Name, d.Count, d.Needs, wishes(d.Pod))
	}
	return likeness
}
