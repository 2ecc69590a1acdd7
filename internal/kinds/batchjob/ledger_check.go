package batchjob

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"muster.dev/muster/internal/kinds/decision"
)

// maxLedgerRows leaves room above maxOpenAttempts for adopted pods, and for creates that land after a rebuild.
const maxLedgerRows = 4 * maxOpenAttempts

// checkLedger fails if Muster cannot have written the ledger for this Job.
func (p *pass) checkLedger(l ledger) error {
	if l.open == nil {
		return errors.New("it has no state")
	}
	if counted := p.successes() + p.failures(); int(l.next) < counted {
		return fmt.Errorf("it knows %d attempts, and the status counts %d pods", l.next, counted)
	}
	err := cmp.Or(
		decision.CheckCount("the next attempt", l.next, maxSerial),
		decision.CheckCount("the number of open attempts", len(l.open), maxLedgerRows),
		decision.CheckCount("the number of retried indexes", len(l.retries), maxLedgerRows),
		decision.CheckTicket(l.ticket, p.Now),
		p.checkFailures(l.streak, decision.MaxCount),
	)
	return cmp.Or(err, p.checkOpenAttempts(l), p.checkRetries(l))
}

func (p *pass) checkOpenAttempts(l ledger) error {
	for _, n := range l.openSerials() {
		a := l.open[n]
		switch {
		case n < 0 || n >= l.next:
			return fmt.Errorf("attempt %d is open, and only %d were made", n, l.next)
		case a.stop < keepRunning || a.stop > stopAsFailed:
			return fmt.Errorf("attempt %d has the unknown stop intent %d", n, a.stop)
		case a.index < noIndex || a.index > math.MaxInt32 || (a.index != noIndex && !p.spec.indexed()):
			return fmt.Errorf("attempt %d has the index %d, which this Job cannot have", n, a.index)
		}
	}
	return nil
}

func (p *pass) checkRetries(l ledger) error {
	for _, index := range slices.Sorted(maps.Keys(l.retries)) {
		if index < 0 || !p.spec.limitsPerIndex() {
			return fmt.Errorf("it counts retries of the index %d, which this Job does not", index)
		}
		// An index that exceeds its limit fails, and leaves the ledger in the same write.
		if err := p.checkFailures(l.retries[index], int(*p.spec.BackoffLimitPerIndex)); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) checkFailures(f failures, mostCounted int) error {
	return cmp.Or(
		decision.CheckCount("a number of failures", f.counted, mostCounted),
		decision.CheckCount("a number of ignored failures", f.ignored, decision.MaxCount),
		decision.CheckTime("the last failure", f.last, p.Now),
	)
}
