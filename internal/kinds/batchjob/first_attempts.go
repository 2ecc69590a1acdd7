package batchjob

import (
	"muster.dev/muster/internal/core/tracking"
)

// maxFirstAttempts must never be lowered, since an earlier release may have created that many pods.
const maxFirstAttempts = 8

// untouched reports whether no controller has written the Job's status yet.
func (p *pass) untouched() bool { return p.job.Status.UncountedTerminatedPods == nil }

// openFirstAttempts gives an untouched Job the ledger that every leader assumes for it.
// Those attempts need no write to open them, which saves a small Job a third of its status writes.
func (p *pass) openFirstAttempts() {
	count := maxFirstAttempts
	first := attempt{index: noIndex}
	if p.spec.indexed() {
		// Open attempts get their pods first, so one for a higher index could overtake a retry.
		count = 1
		first.index = 0
	}
	// After an edit, there is no telling how many pods the earlier spec wanted.
	if p.job.Generation == 1 {
		count = min(count, p.wanted(0))
	}
	for range count {
		p.ledger.issue(first)
	}
	p.assumedLedger = tracking.EncodeLedger(p.job, p.ledger)
}

// backdateStart sets the start of an untouched Job to that of its first pod, which can precede the first write.
func (p *pass) backdateStart() {
	for _, m := range p.members {
		if _, own := serialOf(p.job, m.pod); own && m.pod.CreationTimestamp.Before(p.status.StartTime) {
			p.status.StartTime = new(m.pod.CreationTimestamp)
		}
	}
}

// firstWriteCanWait reports whether an untouched Job has nothing to store that a later pass could not work out again.
func (p *pass) firstWriteCanWait(ledger string) bool {
	// A deadline needs a start time from Muster's clock, and a backdated one would come from the server's.
	if p.queued() || p.spec.ActiveDeadlineSeconds != nil {
		return false
	}
	return ledger == p.assumedLedger && len(p.status.Conditions) == 0 && len(p.FailedEffects) == 0
}
