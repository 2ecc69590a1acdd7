package decision

import (
	"errors"
	"fmt"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

const (
	// MaxCount is above any count that a real job reaches, and far enough below the end of an int32 to add to.
	MaxCount = 1 << 30
	// maxClockSkew is how far the clock of an earlier leader may have been ahead of this one's.
	maxClockSkew = 24 * time.Hour
)

// LoadLedger returns a job's ledger. Users can edit the annotation, so check must find the ledger plausible for
// the job. One that is missing, copied from another job or damaged is replaced by the result of rebuild.
//
// An error means that a later release wrote the ledger, and that the job must be left alone.
func LoadLedger[T any](p *Pass, job plan.Object, check func(T) error, rebuild func() T) (T, error) {
	p.StoredLedger = job.GetAnnotations()[tracking.LedgerAnnotation]
	ledger, err := tracking.ReadCheckedLedger(job, check)
	switch {
	case errors.Is(err, tracking.ErrDamagedLedger):
		message := tracking.Clip(err.Error()) + "; it is rebuilt from the status and the pods"
		p.Announce(plan.Warning(job, "LedgerRebuilt", message))
		p.LedgerDamaged = true
		return rebuild(), nil
	case errors.Is(err, tracking.ErrNoLedger):
		// Every leader would rebuild the same ledger, so it need not be written until it changes.
		p.NoLedger = true
		ledger = rebuild()
		p.StoredLedger = tracking.EncodeLedger(job, ledger)
		return ledger, nil
	default:
		return ledger, err
	}
}

// StoreLedger returns a plan that stores a custom resource's ledger and takes none of the actions. One write cannot
// change both annotations and status there, so the next pass derives the status and the actions from what is stored.
func (p *Pass) StoreLedger(resource *plan.Resource, job plan.Object, encoded string) plan.Plan {
	p.Plan.Then(p.Prerequisites...)
	p.Plan.Then(tracking.StoreLedger(resource, job, encoded).Announcing(p.Events...))
	return p.Plan
}

// CheckCount fails unless a number in a ledger is between 0 and most.
func CheckCount[N ~int | ~int32](what string, count, most N) error {
	if count < 0 || count > most {
		return fmt.Errorf("%s is %d, and must be between 0 and %d", what, count, most)
	}
	return nil
}

// CheckTime fails unless a time in a ledger, in Unix seconds, is between 1970 and latest.
func CheckTime(what string, seconds int64, latest time.Time) error {
	if seconds < 0 || seconds > latest.Add(maxClockSkew).Unix() {
		return fmt.Errorf("%s is the Unix time %d, which cannot be right", what, seconds)
	}
	return nil
}
