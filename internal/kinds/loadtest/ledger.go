package loadtest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grpcv1 "muster.dev/muster/api/loadtest/v1"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

// ledger is all of a test's state that its pods do not show.
type ledger struct {
	gang.Ticket
	// Created is set once the round has had all its pods. One that is then missing has been lost.
	Created bool `json:"created,omitempty"`
	// Briefed is stored before the driver is told of its workers. From then on, there is no next round.
	Briefed bool     `json:"briefed,omitempty"`
	Verdict *verdict `json:"verdict,omitempty"`
}

// verdict is the final status of a test, which it gets once none of its pods is held.
type verdict struct {
	State   grpcv1.State `json:"state"`
	Reason  string       `json:"reason,omitempty"`
	Message string       `json:"message,omitempty"`
	At      metav1.Time  `json:"at"`
}

func (p *pass) loadLedger() (err error) {
	p.ledger, err = decision.LoadLedger(&p.Pass, p.test, p.checkLedger, p.rebuildLedger)
	return err
}

// checkLedger fails if Muster cannot have written the ledger.
func (p *pass) checkLedger(l ledger) error {
	if v := l.Verdict; v != nil {
		if !v.State.Final() {
			return fmt.Errorf("it has the unknown verdict %q", v.State)
		}
		if err := decision.CheckTime("the time of the verdict", max(v.At.Unix(), 0), p.Now); err != nil {
			return err
		}
	}
	return decision.CheckTicket(l.Ticket, p.Now)
}

func (p *pass) rebuildLedger() ledger {
	briefed := func(pod *corev1.Pod) bool { return pod.Annotations[nodesAnnotation] != "" }
	return ledger{Created: p.test.Status.State == grpcv1.Running, Briefed: slices.ContainsFunc(p.pods, briefed)}
}
