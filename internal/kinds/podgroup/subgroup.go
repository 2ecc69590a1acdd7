package podgroup

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

// maxPolicies bounds the work for each pod.
const maxPolicies = 64

// subgroupPolicy is one entry of spec.subGroupPolicy.
type subgroupPolicy struct {
	name     string
	selector labels.Selector
	keys     []string
	// size is that of each subgroup, and least the number of subgroups in the minimum.
	size, least int
	// topology may be nil.
	topology *scheduling.NetworkTopologySpec
}

// subgroup is pods that start together or not at all. The zero subgroup is that of pods which no policy selects.
type subgroup struct {
	policy *subgroupPolicy
	// values are those of the policy's keys.
	values string
}

func (s subgroup) size() int {
	if s.policy == nil {
		return 1
	}
	return s.policy.size
}

// name is the same in every decision.
func (s subgroup) name() string { return digest(s.policy.name, s.policy.selector.String(), s.values) }

// subgroups are those of one group's pods.
type subgroups struct {
	policies []*subgroupPolicy
	of       map[*guest]subgroup
}

func subgroupsOf(specs []scheduling.SubGroupPolicySpec, pods []*guest) (subgroups, error) {
	if len(specs) > maxPolicies {
		return subgroups{}, fmt.Errorf("spec.subGroupPolicy has %d entries, and may have %d", len(specs), maxPolicies)
	}
	s := subgroups{of: map[*guest]subgroup{}}
	for i, spec := range specs {
		policy, err := parsePolicy(spec)
		if err != nil {
			return subgroups{}, fmt.Errorf("spec.subGroupPolicy[%d].labelSelector: %w", i, err)
		}
		s.policies = append(s.policies, policy)
	}
	for _, pod := range pods {
		for _, policy := range s.policies {
			if values, selected := policy.selects(pod); selected {
				s.of[pod] = subgroup{policy: policy, values: values}
				break
			}
		}
	}
	return s, nil
}

func parsePolicy(spec scheduling.SubGroupPolicySpec) (*subgroupPolicy, error) {
	selector, err := metav1.LabelSelectorAsSelector(spec.LabelSelector)
	if spec.LabelSelector == nil && len(spec.MatchLabelKeys) > 0 {
		selector = labels.Everything()
	}
	return &subgroupPolicy{
		name:     spec.Name,
		selector: selector,
		keys:     spec.MatchLabelKeys,
		topology: spec.NetworkTopology,
		size:     max(1, int(ptr.Deref(spec.SubGroupSize, 1))),
		least:    max(0, int(ptr.Deref(spec.MinSubGroups, 0))),
	}, err
}

func (p *subgroupPolicy) selects(pod *guest) (values string, selected bool) {
	if !p.selector.Matches(labels.Set(pod.Labels)) {
		return "", false
	}
	var all []string
	for _, key := range p.keys {
		if pod.Labels[key] == "" {
			return "", false
		}
		all = append(all, key+"="+pod.Labels[key])
	}
	return strings.Join(all, ","), true
}

// sizes counts pods by their subgroup.
type sizes map[subgroup]int

func (s subgroups) sizesAmong(pods []*guest) sizes {
	counts := sizes{}
	for _, pod := range pods {
		counts[s.of[pod]]++
	}
	return counts
}

func (s sizes) complete(of subgroup) bool { return s[of] >= of.size() }

func (s subgroups) lackOfSubgroups(counts sizes) lack {
	complete := map[*subgroupPolicy]int{}
	for of := range counts {
		if counts.complete(of) {
			complete[of.policy]++
		}
	}
	for _, policy := range s.policies {
		if complete[policy] >= policy.least {
			continue
		}
		const format = "has %d of the %d complete subgroups of %q, each of %s, that its minimum needs"
		return lack{
			// Each pod that helps brings its whole subgroup, and only then is it known which others still help.
			pods:    1,
			helps:   func(pod *guest) bool { return s.of[pod].policy == policy && !counts.complete(s.of[pod]) },
			reason:  scheduling.NotEnoughPodsReason,
			message: fmt.Sprintf(format, complete[policy], policy.least, policy.name, countPods(policy.size)),
		}
	}
	return lack{}
}

// describeIncomplete is the cause of a pod whose subgroup has only so many.
func (s subgroup) describeIncomplete(pod *guest, count int) string {
	const format = "pod %s waits for its subgroup of %q, which has %d of its %s"
	return fmt.Sprintf(format, pod.Name, s.policy.name, count, countPods(s.size()))
}
