package podgroup

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/gang"
)

var shown = &workload.Kind{
	Resource: plan.PodGroups.Resource,
	Names:    []string{"podgroup", "podgroups", "pg"},
	View:     groupView{},
	Joins:    joinedBy,
}

// joinedBy also gives the implicit group of a pod that was never gated, although nothing will make that group.
func joinedBy(pod *corev1.Pod) string {
	if !joins(pod) && !tracking.Stranded(pod) {
		return ""
	}
	return gang.GroupOf(pod).Name
}

// groupView is how the commands show a PodGroup.
type groupView struct{ workload.Basic }

func (groupView) Managed(obj plan.Object) bool {
	group := obj.(*scheduling.PodGroup)
	return !Ignored(group) && !slices.ContainsFunc(group.Status.Conditions, writtenByVolcano)
}

// writtenByVolcano goes by the ID of the scheduling cycle, which Muster does not have.
func writtenByVolcano(condition scheduling.PodGroupCondition) bool {
	return condition.TransitionID != ""
}

func (groupView) Ticket(group plan.Object) gang.Ticket {
	ticket, _ := tracking.ReadLedger[gang.Ticket](group)
	return ticket
}

func (v groupView) Queue(group plan.Object) string {
	return queueOf(group.(*scheduling.PodGroup), v.Ticket(group))
}

func (groupView) Problems(obj plan.Object) (problems []workload.Problem) {
	spec := &obj.(*scheduling.PodGroup).Spec
	if _, err := subgroupsOf(spec.SubGroupPolicy, nil); err != nil {
		invalid := workload.Problem{Field: "spec.subGroupPolicy", Text: err.Error(), Effect: workload.Waits}
		problems = append(problems, invalid)
	}
	return problems
}

func (v groupView) RetryAt(group plan.Object, _ time.Time) time.Time {
	return time.Unix(v.Ticket(group).Until, 0)
}

// PodSets has the sums as one pod, since a group has no template.
func (groupView) PodSets(obj plan.Object) []workload.PodSet {
	sums := ptr.Deref(obj.(*scheduling.PodGroup).Spec.MinResources, nil)
	container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: sums, Limits: sums}}
	spec := corev1.PodSpec{Containers: []corev1.Container{container}}
	return []workload.PodSet{{Template: corev1.PodTemplateSpec{Spec: spec}, Count: 1}}
}

// State never has an outcome, since only a group's owner knows whether its work is done.
func (v groupView) State(obj plan.Object) workload.State {
	group := obj.(*scheduling.PodGroup)
	status := group.Status
	state := workload.State{
		Phase:         string(status.Phase),
		PriorityClass: group.Spec.PriorityClassName,
		Active:        int(status.Running),
		Succeeded:     int(status.Succeeded),
		Failed:        int(status.Failed),
	}
	// Volcano leaves the condition Unschedulable true after it has bound the pods.
	started := status.Phase == scheduling.PodGroupRunning || status.Phase == scheduling.PodGroupCompleted
	if v.Managed(group) || !started {
		state.Blocker = CauseOf(group)
	}
	stored, _ := tracking.ReadLedger[ledger](group)
	switch {
	case status.Phase == scheduling.PodGroupCompleted:
		state.Rest = workload.Ended
	case status.Phase == scheduling.PodGroupUnknown && stored.Idle && status.Running == 0:
		state.Rest = workload.Idle
	}
	return state
}
