package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
)

// lackOf names the part of a group's minimum that some pods do not meet, or is "".
func lackOf(spec *scheduling.PodGroupSpec, pods []*guest) string {
	if len(pods) < int(spec.MinMember) {
		return "minMember"
	}
	tasks := map[string]int32{}
	subgroups := map[subgroup]int32{}
	for _, pod := range pods {
		tasks[cmp.Or(pod.Annotations[volcano.TaskSpecKey], pod.Labels[volcano.TaskSpecKey])]++
		subgroups[subgroupOf(spec, pod.Pod)]++
	}
	ofAllTasks := int32(0)
	for _, least := range spec.MinTaskMember {
		ofAllTasks += least
	}
	for _, task := range slices.Sorted(maps.Keys(spec.MinTaskMember)) {
		if tasks[task] < spec.MinTaskMember[task] && ofAllTasks <= spec.MinMember {
			return "minTaskMember of " + task
		}
	}
	complete := map[string]int32{}
	for s, count := range subgroups {
		if count >= s.size {
			complete[s.policy]++
		}
	}
	for _, policy := range spec.SubGroupPolicy {
		if complete[policy.Name] < ptr.Deref(policy.MinSubGroups, 0) {
			return "minSubGroups of " + policy.Name
		}
	}
	return ""
}

// subgroup is zero for a pod that is in none.
type subgroup struct {
	policy, values string
	size           int32
}

func subgroupOf(spec *scheduling.PodGroupSpec, pod *corev1.Pod) subgroup {
	for _, policy := range spec.SubGroupPolicy {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(policy.LabelSelector, &metav1.LabelSelector{}))
		var values []string
		for _, key := range policy.MatchLabelKeys {
			values = append(values, pod.Labels[key])
		}
		selects := err == nil && (policy.LabelSelector != nil || len(values) > 0)
		if selects && selector.Matches(labels.Set(pod.Labels)) && !slices.Contains(values, "") {
			return subgroup{
				policy: policy.Name,
				values: fmt.Sprintf("%q", values),
				size:   ptr.Deref(policy.SubGroupSize, 1),
			}
		}
	}
	return subgroup{}
}

// specsBehind returns the specs of a group from which the spec of its Gang may have been made.
func (p *podGroups) specsBehind(gang *gangLife, group *groupLife) []*scheduling.PodGroupSpec {
	return group.specs.since(p.horizon(gang.specified))
}

// mayHaveStarted reports whether a pod ran or had succeeded, for all that the sender of a write could know.
func (p *podGroups) mayHaveStarted(pod *guest, w *Write) bool {
	if gated(pod.Pod) || (pod.left != nil && !p.unseenBy(w, pod.left)) {
		return false
	}
	stillSucceeded := pod.Status.Phase == corev1.PodSucceeded && !pod.gone()
	return pod.stopped == nil || p.unseenBy(w, pod.stopped) || stillSucceeded ||
		(pod.everSucceeded && p.unseenBy(w, pod.last))
}

// checkMinimum judges the write after which a Gang's first pods may be ungated, by the group and not by the Gang.
func (p *podGroups) checkMinimum(gang *gangLife, group *groupLife) {
	if gang.start != gang.last {
		return
	}
	seats := gang.guestSeats()
	ready := those(p.guests[plan.KeyOf(group)], func(pod *guest) bool {
		s, named := seats[pod.UID]
		seated := named && gang.seats[s] != "" && gang.status(s.set).Released
		own := !group.ofNamesake(pod) || controllerUID(group) != controllerUID(group.first.Object)
		return (own && p.mayHaveStarted(pod, gang.specified)) ||
			(seated && (pod.stopped == nil || p.unseenBy(gang.last, pod.stopped)))
	})
	var lack string
	for _, spec := range p.specsBehind(gang, group) {
		lack = lackOf(spec, ready)
		if lack == "" {
			return
		}
	}
	report := p.about(group.last, gang.specified, gang.last)
	report(WholeGangs, "gang %s was started, and its pods that have room do not meet %s", gang.Name, lack)
}

// checkSubgroup judges the first pin in a subgroup. The pin may be late, so a seat that has gone since still counts.
func (p *podGroups) checkSubgroup(gang *gangLife, pod *gangPod) {
	group := p.lives[controllerUID(gang)]
	if group == nil {
		return
	}
	whole := func(spec *scheduling.PodGroupSpec) bool {
		own := subgroupOf(spec, pod.Pod)
		peers := those(p.guests[plan.KeyOf(group)], func(peer *guest) bool { return subgroupOf(spec, peer.Pod) == own })
		underWay := slices.ContainsFunc(
			peers,
			func(peer *guest) bool { return peer.gangPod != pod && !gated(peer.Pod) },
		)
		seated := those(peers, func(peer *guest) bool { return gang.everSeated[peer.UID] })
		return underWay || len(seated) >= int(own.size)
	}
	if !slices.ContainsFunc(group.specs.since(p.horizon(gang.first)), whole) {
		report := p.about(gang.last, pod.last)
		report(WholeGangs, "pod %s was ungated, and the rest of its subgroup has no room", pod.Name)
	}
}
