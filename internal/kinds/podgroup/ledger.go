package podgroup

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

// ledger is what a group keeps in its annotation.
type ledger struct {
	gang.Ticket
	// Stopping names the Gang that was taken back last. The pods that it started are to be deleted.
	Stopping string `json:"stopping,omitempty"`
	// Idle is set for a group that asks for nothing until the pods of its minimum exist.
	Idle bool `json:"idle,omitempty"`
	// VacantSince is since when some seat has been kept for a replacement, in Unix seconds.
	VacantSince int64 `json:"vacantSince,omitempty"`
	// Reason is that of the cause in the status, whose condition has only Volcano's few.
	Reason tracking.Reason `json:"reason,omitempty"`
}

func (p *pass) loadLedger() (err error) {
	p.ledger, err = decision.LoadLedger(&p.Pass, p.group, p.checkLedger, p.rebuildLedger)
	return err
}

func (p *pass) checkLedger(l ledger) error {
	return cmp.Or(
		decision.CheckTicket(l.Ticket, p.Now),
		decision.CheckCount("the length of a Gang's name", len(l.Stopping), validation.DNS1123SubdomainMaxLength),
		decision.CheckTime("the start of a vacancy", l.VacantSince, p.Now),
	)
}

// rebuildLedger keeps a group that has had its pods, perhaps under Volcano, from queueing without any.
func (p *pass) rebuildLedger() ledger { return ledger{Idle: hasRun(p.group.Status.Phase)} }

func hasRun(phase scheduling.PodGroupPhase) bool {
	return phase != "" && phase != scheduling.PodGroupPending && phase != scheduling.PodGroupInqueue
}

// CauseOf returns why a group or some of its pods wait, or a zero Blocker.
func CauseOf(group *scheduling.PodGroup) tracking.Blocker {
	condition := conditionOf(group.Status, scheduling.PodGroupUnschedulableType)
	if condition.Message == "" {
		return tracking.Blocker{}
	}
	// Without a ledger, Volcano's reason will do.
	stored, _ := tracking.ReadLedger[ledger](group)
	return tracking.Blocker{
		Reason:  cmp.Or(stored.Reason, tracking.Reason(condition.Reason)),
		Message: condition.Message,
	}
}
