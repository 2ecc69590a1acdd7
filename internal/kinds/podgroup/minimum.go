package podgroup

import (
	"fmt"
	"maps"
	"slices"

	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"
)

// minimum is what must be there for a group to start.
type minimum struct {
	members int
	tasks   map[string]int32
	subgroups
}

// minimumOf fails for a subGroupPolicy that cannot be read, and then leaves those out.
func minimumOf(spec *scheduling.PodGroupSpec, pods []*guest) (m minimum, err error) {
	m.members = max(1, int(spec.MinMember))
	inTasks := 0
	for _, least := range spec.MinTaskMember {
		inTasks += max(0, int(least))
	}
	// Volcano ignores the tasks' minimums if they come to more than the group's.
	if inTasks <= int(spec.MinMember) {
		m.tasks = spec.MinTaskMember
	}
	m.subgroups, err = subgroupsOf(spec.SubGroupPolicy, pods)
	inSubgroups := 0
	for _, policy := range m.policies {
		inSubgroups = min(inSubgroups+policy.least*policy.size, mostMembers)
	}
	m.members = min(max(m.members, inSubgroups), mostMembers)
	return m, err
}

// mostMembers is more pods than any cluster has, and keeps a sum of minimums within an int32.
const mostMembers = 1 << 24

// lack is the first part of a minimum that some pods do not meet. The zero lack means that they meet it all.
type lack struct {
	// pods is how many more of those that help it takes.
	pods  int
	helps func(*guest) bool
	// reason is Volcano's.
	reason, message string
}

func (l lack) isSet() bool { return l.pods > 0 }

// lackIn counts no pod of a subgroup that is not complete, since that cannot start.
func (m minimum) lackIn(pods []*guest) lack {
	sizes := m.sizesAmong(pods)
	if l := m.lackOfSubgroups(sizes); l.isSet() {
		return l
	}
	usable := slices.DeleteFunc(slices.Clone(pods), func(pod *guest) bool { return !sizes.complete(m.of[pod]) })
	if l := m.lackOfTasks(usable); l.isSet() || len(usable) >= m.members {
		return l
	}
	message := fmt.Sprintf("has %d of the %s of its minimum", len(usable), countPods(m.members))
	if more := len(pods) - len(usable); more > 0 {
		message += fmt.Sprintf(", and %d in subgroups that are not complete", more)
	}
	anyPod := func(*guest) bool { return true }
	return lack{pods: m.members - len(usable), helps: anyPod, reason: scheduling.NotEnoughPodsReason, message: message}
}

func (m minimum) lackOfTasks(pods []*guest) lack {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[pod.task]++
	}
	for _, task := range slices.Sorted(maps.Keys(m.tasks)) {
		least := int(m.tasks[task])
		if counts[task] >= least {
			continue
		}
		return lack{
			pods:    least - counts[task],
			helps:   func(pod *guest) bool { return pod.task == task },
			reason:  scheduling.NotEnoughPodsOfTaskReason,
			message: fmt.Sprintf("has %d of the %s that the task %q needs", counts[task], countPods(least), task),
		}
	}
	return lack{}
}

func countPods(count int) string {
	if count == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", count)
}
