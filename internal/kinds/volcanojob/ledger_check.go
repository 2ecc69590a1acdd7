package volcanojob

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/decision"
	"muster.dev/muster/internal/schedule/gang"
)

const (
	// maxTimers allows every slot a timer for each event.
	maxTimers = 8 * gang.MaxSize
	// editedTimeout is how much longer a policy's timeout may have been before an edit.
	editedTimeout = 365 * 24 * time.Hour
)

// checkLedger fails if Muster cannot have written the ledger for this job. It allows for earlier specs: a task
// may since have been scaled down or removed.
func (p *pass) checkLedger(l ledger) error {
	status := p.stored.Status
	if l.Version < status.Version || l.Retries < status.RetryCount {
		return fmt.Errorf("it is older than the status, which has version %d", status.Version)
	}
	if v := l.Verdict; v != nil && v.Phase != volcano.Failed && windingPhases[v.Phase] == "" {
		return fmt.Errorf("it has the unknown verdict %q", v.Phase)
	}
	err := cmp.Or(
		decision.CheckTicket(l.Ticket, p.Now),
		decision.CheckCount("the version", l.Version, decision.MaxCount),
		decision.CheckCount("the number of retries", l.Retries, max(p.job.Spec.MaxRetry, status.RetryCount+1)),
		decision.CheckCount("the length of the restart's cause", len(l.RestartCause), tracking.LongestMessage),
		decision.CheckCount("the latest attempt", l.Latest, decision.MaxCount),
		decision.CheckCount("the base attempt", l.Base, l.Latest),
		decision.CheckCount("the number of timers", len(l.Timers), maxTimers),
	)
	return cmp.Or(err, checkTasks(l), p.checkTimers(l.Timers), p.checkAttempts(l))
}

// checkAttempts compares the ledger with the pods. Attempts only rise, so no pod can be ahead of its slot.
func (p *pass) checkAttempts(l ledger) error {
	for _, pod := range p.pods {
		if task, index, known := slotOf(pod); known && attemptOf(pod) > l.attempt(task, index) {
			return fmt.Errorf("it does not know attempt %d of pod %s", attemptOf(pod), pod.Name)
		}
	}
	return nil
}

func checkTasks(l ledger) error {
	outcomes := 0
	for _, name := range slices.Sorted(maps.Keys(l.Tasks)) {
		t := l.Tasks[name]
		if err := checkTask(t, l.Latest); err != nil {
			return fmt.Errorf("task %q: %w", name, err)
		}
		outcomes += t.Succeeded.Len() + t.Failed.Len()
	}
	return decision.CheckCount("the number of finished pods", outcomes, gang.MaxSize)
}

func checkTask(t taskLedger, latest int) error {
	const lastIndex = gang.MaxSize - 1
	if both := t.Succeeded.Common(t.Failed); both > 0 {
		return fmt.Errorf("%d pods have both succeeded and failed", both)
	}
	for _, index := range slices.Sorted(maps.Keys(t.Attempts)) {
		err := cmp.Or(
			decision.CheckCount("an index", index, lastIndex),
			decision.CheckCount("an attempt", t.Attempts[index], latest),
		)
		if err != nil {
			return err
		}
	}
	return decision.CheckCount("the last finished index", max(t.Succeeded.Max(), t.Failed.Max(), 0), lastIndex)
}

func (p *pass) checkTimers(timers []timer) error {
	latest := p.Now.Add(longestTimeout(&p.job.Spec)).Add(editedTimeout)
	for _, t := range timers {
		if !slices.Contains(policyEvents, t.Event) || !slices.Contains(policyActions, t.Action) {
			return fmt.Errorf("a timer has the event %q and the action %q", t.Event, t.Action)
		}
		if err := decision.CheckTime("the end of a timer", t.Due, latest); err != nil {
			return err
		}
	}
	return nil
}

func longestTimeout(spec *volcano.JobSpec) (longest time.Duration) {
	policies := slices.Clone(spec.Policies)
	for _, t := range spec.Tasks {
		policies = append(policies, t.Policies...)
	}
	for _, policy := range policies {
		if policy.Timeout != nil {
			longest = max(longest, policy.Timeout.Duration)
		}
	}
	return longest
}
