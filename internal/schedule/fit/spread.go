package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// spread is one DoNotSchedule constraint of a pod, with the number of matching pods in each domain.
//
// kube-scheduler's plugin tracks only the two emptiest domains, so it would have to count the
// whole cluster again for each pod of a gang. A property test compares the two.
type spread struct {
	corev1.TopologySpreadConstraint
	// own is 1 if the pod matches its own selector, and counted is 1 if it then adds to its domain.
	own, counted int
	// domains has each node's domain, by position, or noDomain.
	domains []int
	// inDomain and onNode count the matching pods, and domainsWith counts the domains that have so many.
	inDomain, onNode []int
	domainsWith      map[int]int
	fewest           int
}

const noDomain = -1

func (c *Cluster) spreadRules(shape *Shape) (all rules) {
	for _, constraint := range shape.Pod.Spec.TopologySpreadConstraints {
		if isHard(constraint) {
			s := c.newSpread(shape.Pod, constraint)
			all = append(all, rule{says: "ruled out by its spread", passes: s.passes, moved: s.moved})
		}
	}
	return all
}

func (c *Cluster) newSpread(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) *spread {
	s := &spread{TopologySpreadConstraint: constraint, onNode: make([]int, len(c.nodes)), domainsWith: map[int]int{}}
	s.findDomains(pod, c.nodes)
	selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
	if err != nil {
		selector = labels.Nothing()
	}
	counts := func(other *corev1.Pod) bool {
		// The scheduler counts no pod for an empty selector.
		return !selector.Empty() && other.Namespace == pod.Namespace && other.DeletionTimestamp == nil &&
			selector.Matches(labels.Set(other.Labels))
	}
	if selector.Matches(labels.Set(pod.Labels)) {
		s.own = 1
	}
	if counts(pod) {
		s.counted = 1
	}
	for _, n := range c.nodes {
		for o := range n.present() {
			if domain := s.domains[n.position]; domain != noDomain && counts(o.Pod) {
				s.inDomain[domain]++
				s.onNode[n.position]++
			}
		}
	}
	for _, pods := range s.inDomain {
		s.domainsWith[pods]++
	}
	if len(s.inDomain) > 0 {
		s.fewest = slices.Min(s.inDomain)
	}
	return s
}

func (s *spread) findDomains(pod *corev1.Pod, nodes []*node) {
	selects := startCycle(selectorPlugin, pod, nil).passes
	tolerates := startCycle(taintPlugin, pod, nil).passes
	honoursTaints := ptr.Deref(s.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
	numbers := map[string]int{}
	for _, n := range nodes {
		if lacksTopologyKey(pod, n) || (s.honoursAffinity() && !selects(n)) || (honoursTaints && !tolerates(n)) {
			s.domains = append(s.domains, noDomain)
			continue
		}
		value := n.Labels[s.TopologyKey]
		if _, known := numbers[value]; !known {
			numbers[value] = len(numbers)
		}
		s.domains = append(s.domains, numbers[value])
	}
	s.inDomain = make([]int, len(numbers))
}

func lacksTopologyKey(pod *corev1.Pod, n *node) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		_, has := n.Labels[c.TopologyKey]
		return isHard(c) && !has
	})
}

func (s *spread) honoursAffinity() bool {
	return ptr.Deref(s.NodeAffinityPolicy, "") != corev1.NodeInclusionPolicyIgnore
}

func (s *spread) passes(n *node) bool {
	domain := s.domains[n.position]
	if domain == noDomain {
		return false
	}
	minDomains := int(ptr.Deref(s.MinDomains, 1))
	// Once the pod is pinned the scheduler sees one domain, which is too few, and so limits the pods on that node.
	if minDomains > 1 && s.honoursAffinity() && s.onNode[n.position]+s.own > int(s.MaxSkew) {
		return false
	}
	fewest := s.fewest
	if len(s.inDomain) < minDomains {
		fewest = 0
	}
	return s.inDomain[domain]+s.own-fewest <= int(s.MaxSkew)
}

func (s *spread) moved(n *node, delta int) {
	domain := s.domains[n.position]
	s.domainsWith[s.inDomain[domain]]--
	s.inDomain[domain] += delta * s.counted
	s.onNode[n.position] += delta * s.counted
	s.domainsWith[s.inDomain[domain]]++
	if s.inDomain[domain] < s.fewest || s.domainsWith[s.fewest] == 0 {
		s.fewest = s.inDomain[domain]
	}
}
