package policy

import (
	"time"

	"muster.dev/muster/internal/schedule/fit"
)

// Avoided is a node that has refused a pod of a gang.
type Avoided struct {
	Node  string
	Until time.Time
	// Broken is set if it would refuse the next pod too. The gang then rather waits for a node that is busy.
	Broken bool
}

// prepareFor sets the cluster and the gang's limits up for placing a batch.
func (d *decision) prepareFor(e *entry, b Batch) {
	d.countNomineesAgainst(b)
	e.limits = fit.Limits{}
	var broken []string
	for _, avoided := range e.Avoid {
		if !avoided.Until.After(d.Now) {
			continue
		}
		e.limits.Avoid = append(e.limits.Avoid, avoided.Node)
		if avoided.Broken {
			broken = append(broken, avoided.Node)
			d.timer.RecheckBy(avoided.Until)
		}
	}
	if len(broken) > 0 && d.couldEverFit(b, broken) {
		e.limits.Exclude = broken
	}
}
