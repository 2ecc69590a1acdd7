package forecast

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

// refOfGroup names a PodGroup after its owner. The UID stays the group's, since one owner may have several.
func refOfGroup(group *scheduling.PodGroup) Ref {
	owner := (*metav1.OwnerReference)(workload.OwnerOf(group))
	itself := metav1.NewControllerRef(group, plan.PodGroups.GroupVersionKind)
	ref := refTo(group.Namespace, cmp.Or(owner, itself))
	ref.UID = group.UID
	return ref
}

// explainSums is for a PodGroup whose pods have yet to come.
func (j *Job) explainSums(p *part) {
	if j.Reason != "" {
		return
	}
	j.Reason = tracking.AwaitsPods
	switch j.Outcome {
	case Runs:
		j.Start = p.gang.Status.AdmittedAt.Time
		j.Message = "holds room for pods that have yet to come"
	case Starts:
		j.Message = "is admitted now, and holds room for pods that have yet to come"
	default:
		j.Message = "is admitted without room, and what follows depends on pods that have yet to come"
	}
}
