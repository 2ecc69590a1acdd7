package podgroup

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// store finishes the plan. A PodGroup has no status subresource, so one patch writes the ledger and the status.
func (p *pass) store() plan.Plan {
	decided := tracking.EncodeLedger(p.group, p.ledger) != p.StoredLedger
	stored := p.group.Status
	status := p.counts()
	status.Phase = p.phase()
	cause := p.cause(status.Phase)
	status.Conditions = p.conditions(status.Phase, cause)
	p.ledger.Reason = cause.Reason
	ledger := tracking.EncodeLedger(p.group, p.ledger)
	// Admission answers a new group in a moment, and an empty phase means Pending too.
	premature := stored.Phase == "" && status.Phase == scheduling.PodGroupPending && cause.Reason == ""
	var writes []plan.Effect
	if ledger != p.StoredLedger || (!premature && !equality.Semantic.DeepEqual(status, stored)) {
		changes := statusPatch(status)
		changes["metadata"] = plan.Fields{"annotations": plan.Fields{tracking.LedgerAnnotation: ledger}}
		writes = append(writes, p.patch(changes).Announcing(p.Events...))
	}
	p.Plan.Then(p.Prerequisites...)
	if decided || len(p.toStop()) > 0 {
		// An operator that sees the phase Pending does not count the deleted pods against its job.
		p.Plan.Then(writes...)
		writes = nil
	}
	p.Plan.Then(append(writes, p.Actions...)...)
	p.Plan.Unhurried = !decided && len(p.Actions) == 0 && isPending(stored.Phase) == isPending(status.Phase)
	return p.Plan
}

// isPending tells the one thing that an operator reads: whether it may make pods.
func isPending(phase scheduling.PodGroupPhase) bool {
	return phase == "" || phase == scheduling.PodGroupPending
}

// onlyReport is for a group about which nothing can be decided.
func (p *pass) onlyReport(cause tracking.Blocker) plan.Plan {
	status := p.group.Status
	status.Phase = cmp.Or(status.Phase, scheduling.PodGroupPending)
	status.Conditions = p.conditions(status.Phase, cause)
	if !equality.Semantic.DeepEqual(status, p.group.Status) {
		p.Plan.Then(p.patch(statusPatch(status)))
	}
	return p.Plan
}

func (p *pass) patch(changes plan.Fields) plan.Effect {
	return plan.PodGroups.Patch(p.group, types.MergePatchType, changes).IfUnchanged(p.group)
}

// statusPatch names every field, since a merge patch would leave an omitted count as it was.
func statusPatch(status scheduling.PodGroupStatus) plan.Fields {
	return plan.Fields{"status": plan.Fields{
		"phase":      status.Phase,
		"conditions": status.Conditions,
		"running":    status.Running,
		"succeeded":  status.Succeeded,
		"failed":     status.Failed,
	}}
}

func (p *pass) counts() scheduling.PodGroupStatus {
	counts := map[corev1.PodPhase]int32{}
	for _, pod := range p.pods {
		counts[pod.Status.Phase]++
	}
	return scheduling.PodGroupStatus{
		Running:   counts[corev1.PodRunning],
		Succeeded: counts[corev1.PodSucceeded],
		Failed:    counts[corev1.PodFailed],
	}
}

// phase is Pending only where an operator may rest, since the Training Operator then neither makes pods nor
// notices their ends.
func (p *pass) phase() scheduling.PodGroupPhase {
	running := slices.Concat(p.started, p.outside)
	active := len(running) + len(p.waiting) + len(p.stranded)
	bound := len(slices.DeleteFunc(running, (*guest).unbound))
	ended := 0
	for _, pod := range p.pods {
		if tracking.Ended(pod.Pod) && pod.DeletionTimestamp == nil {
			ended++
		}
	}
	enough := bound+ended >= max(1, int(p.group.Spec.MinMember))
	switch {
	case p.stopsRound():
		return scheduling.PodGroupPending
	case bound > 0 && enough:
		return scheduling.PodGroupRunning
	case bound > 0 && (hasRun(p.group.Status.Phase) || !p.startsMinimum() || p.holdsReplacement()):
		return scheduling.PodGroupUnknown
	case enough && active == 0:
		return scheduling.PodGroupCompleted
	case p.admitted():
		return scheduling.PodGroupInqueue
	case p.ledger.Idle:
		return scheduling.PodGroupUnknown
	default:
		return scheduling.PodGroupPending
	}
}

// stopsRound is true until the pods of a gang that was taken back have gone, or the next round has overtaken them.
func (p *pass) stopsRound() bool {
	undeleted := func(pod *guest) bool { return pod.DeletionTimestamp == nil }
	return len(p.stale) > 0 && (len(p.started) == 0 || slices.ContainsFunc(p.stale, undeleted))
}

// startsMinimum is false for a gang that was placed before its group's minimum rose.
func (p *pass) startsMinimum() bool {
	bound := len(slices.DeleteFunc(p.counted(), (*guest).unbound))
	return p.placed() && int(p.Gang.Roster().Gang.Spec.Minimum)+bound >= int(p.group.Spec.MinMember)
}

// holdsReplacement is for a placed gang that has started, and has a gated pod which waits for a new node or with no
// deadline.
func (p *pass) holdsReplacement() bool {
	status := p.Gang.Roster().Gang.Status
	onHold := status.IncompleteSince == nil && gang.OnHold(status)
	awaitsNode := status.IncompleteSince != nil && tracking.Reason(status.Reason) == tracking.AwaitsNodes
	return len(p.waiting) > 0 && (onHold || awaitsNode)
}

func (p *pass) conditions(phase scheduling.PodGroupPhase, cause tracking.Blocker) (all []scheduling.PodGroupCondition) {
	if phase == scheduling.PodGroupRunning || phase == scheduling.PodGroupCompleted {
		all = append(all, p.condition(scheduling.PodGroupScheduled, "MinimumBound", string(scheduling.PodGroupReady)))
	}
	if cause.Message != "" {
		all = append(all, p.condition(scheduling.PodGroupUnschedulableType, p.volcanoReason(cause), cause.Message))
	}
	return all
}

func (p *pass) condition(is scheduling.PodGroupConditionType, reason, message string) scheduling.PodGroupCondition {
	since := conditionOf(p.group.Status, is).LastTransitionTime
	if since.IsZero() {
		since = p.Timestamp()
	}
	return scheduling.PodGroupCondition{
		Type:               is,
		Status:             corev1.ConditionTrue,
		LastTransitionTime: since,
		Reason:             reason,
		Message:            message,
	}
}

// conditionOf returns a zero condition unless that of a type is true.
func conditionOf(status scheduling.PodGroupStatus, is scheduling.PodGroupConditionType) scheduling.PodGroupCondition {
	for _, condition := range status.Conditions {
		if condition.Type == is && condition.Status == corev1.ConditionTrue {
			return condition
		}
	}
	return scheduling.PodGroupCondition{}
}
