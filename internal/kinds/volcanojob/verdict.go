package volcanojob

import (
	"cmp"
	"fmt"

	"k8s.io/utils/ptr"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
)

const allFinished = "AllPodsFinished"

// judge ends a job by its pods' outcomes.
func (p *pass) judge() {
	if p.ledger.Verdict != nil || len(p.slots) == 0 {
		return
	}
	spec := &p.job.Spec
	var succeeded, failed int
	for _, t := range spec.Tasks {
		succeeded += p.ledger.Tasks[t.Name].Succeeded.Len()
		failed += p.ledger.Tasks[t.Name].Failed.Len()
	}
	needed := int(ptr.Deref(spec.MinSuccess, spec.MinAvailable))
	tally := fmt.Sprintf("%d pods succeeded, and the job needs %d", succeeded, needed)
	if spec.MinSuccess != nil && succeeded >= needed {
		p.conclude(volcano.Completed, "MinSuccessReached", tally)
		return
	}
	// A policy's timeout may still restart a failed pod.
	if succeeded+failed < len(p.slots) || len(p.ledger.Timers) > 0 {
		return
	}
	if shortfall := p.taskShortfall(); shortfall != "" || succeeded < needed {
		p.conclude(volcano.Failed, "TooFewSucceeded", cmp.Or(shortfall, tally))
		return
	}
	p.conclude(volcano.Completed, allFinished, tally)
}

// taskShortfall describes the first task that has fewer successes than its own minimum, or returns "".
func (p *pass) taskShortfall() string {
	if !taskMinimumsApply(&p.job.Spec) {
		return ""
	}
	for _, t := range p.job.Spec.Tasks {
		if succeeded := p.ledger.Tasks[t.Name].Succeeded.Len(); succeeded < int(*t.MinAvailable) {
			return fmt.Sprintf("%d pods of task %s succeeded, and it needs %d", succeeded, t.Name, *t.MinAvailable)
		}
	}
	return ""
}
