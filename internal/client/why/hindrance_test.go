package why

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// wantAnswer takes parts of the answer. One that starts with "!" must be absent.
func wantAnswer(t *testing.T, facts Facts, parts ...string) {
	t.Helper()
	answer := Explain(facts).String()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(answer, text) == absent {
			t.Errorf("want %q of:\n%s", part, answer)
		}
	}
}

// contest has a waiter of priority 5, and a borrower that allows reclaim.
func contest(t *testing.T) (facts Facts, owner, guest *jobs.Queue) {
	facts = lending{entitlement: 4, labBorrows: 4, evict: "reclaim"}.facts(t)
	owner = jobs.FindQueue(facts.Queues, "owner")
	owner.Waiting = []jobs.Waiter{{UID: "train", Priority: 5}}
	return facts, owner, jobs.FindQueue(facts.Queues, "guest")
}

func sweep(priority int32, shield jobs.Shield) []jobs.Runner {
	used := fit.Amounts{corev1.ResourceCPU: 1000}
	return []jobs.Runner{{Namespace: "lab", Job: "job/sweep", Priority: priority, Used: used, Shield: shield}}
}

func TestPreemptIsAdvisedOnlyIfLowerPrioritiesRun(t *testing.T) {
	facts, owner, _ := contest(t)
	owner.Runners = sweep(5, jobs.NoShield)
	wantAnswer(t, facts, "!preempt")
	owner.Runners = sweep(4, jobs.NoShield)
	wantAnswer(t, facts, "owner, which does not allow preempt", "muster.dev/evict=preempt set on the queue owner")
	owner.Node.AllowsReclaim = true
	wantAnswer(t, facts, "muster.dev/evict=reclaim,preempt set")
	owner.Node.AllowsPreempt = true
	wantAnswer(t, facts, "!preempt")
	owner.Runners = sweep(4, jobs.NotPreemptable)
	wantAnswer(t, facts, "lower priorities run in the queue owner, but job/sweep in lab is shielded")
}

func TestAShieldedBorrowerIsNamed(t *testing.T) {
	facts, _, guest := contest(t)
	guest.Runners = sweep(9, jobs.NotPreemptable)
	wantAnswer(t, facts, `borrows 6 cpu, but job/sweep in lab is shielded by volcano.sh/preemptable: "false"`)
	guest.Runners = sweep(9, jobs.Exempt)
	wantAnswer(t, facts, "never evicted", "!preemptable")
}

func TestAPolicyOfNeverIsNamedOnlyIfThereIsWorkToEvict(t *testing.T) {
	facts, owner, guest := contest(t)
	owner.Waiting[0].NeverEvicts = true
	wantAnswer(t, facts, "preemptionPolicy: Never", "PreemptLowerPriority")
	guest.Share.Borrowed = nil
	wantAnswer(t, facts, "!Never")
}

func TestAMinimumAboveTheEntitlementIsGivenWithBothNumbers(t *testing.T) {
	facts, owner, _ := contest(t)
	owner.Share.Entitlement = cpus(3)
	wantAnswer(t, facts, "its minimum needs 4 cpu, and the queue owner is entitled to 3\n", "more spec.deserved")
	owner.Share.Used = cpus(1)
	wantAnswer(t, facts, "is entitled to 3 and uses 1\n")
	owner.Share.Limit = cpus(4)
	wantAnswer(t, facts, "!entitled")
}

func TestTheMinimumRuntimeIsGivenOnceItIsAwaited(t *testing.T) {
	facts, _, guest := contest(t)
	guest.Node.MinRuntime = 10 * time.Minute
	wantAnswer(t, facts, "!min-runtime")
	facts.Gang.Status.Message += "; gangs that it could evict have yet to reach their minimum runtime"
	wantAnswer(t, facts, "the queue guest borrows 6 cpu, and its muster.dev/min-runtime is 10m")
}

func TestAGangAtALimitIsToldToWaitUnlessItAloneExceedsThat(t *testing.T) {
	facts, owner, _ := contest(t)
	facts.Gang.Status.Reason = string(tracking.QueueLimit)
	owner.Share.Limit = cpus(4)
	wantAnswer(t, facts, "help: wait")
	owner.Share.Limit = cpus(3)
	wantAnswer(t, facts, "needs 4 cpu, and the queue owner may use only 3 in all", "help: ask for less", "!help: wait")
}

func setback(cause v1alpha1.EvictionCause) gang.Setback {
	return gang.Setback{ID: "1", Cause: cause, Message: "it lost its room"}
}

func TestAVictimIsToldToWaitAndWhatWouldProtectIt(t *testing.T) {
	for _, c := range []struct {
		ticket gang.Ticket
		want   []string
	}{
		{ticket: gang.Ticket{Eviction: setback(v1alpha1.Reclaim)}, want: []string{"spec.deserved", "!higher priority"}},
		{
			ticket: gang.Ticket{Eviction: setback(v1alpha1.Preempt)},
			want:   []string{"priority would protect", "!spec.deserved"},
		},
		{ticket: gang.Ticket{Preemption: setback("")}, want: []string{"priorityClassName"}},
	} {
		for _, reason := range []tracking.Reason{tracking.Evicted, tracking.NoRoom, tracking.QueueLimit} {
			facts := factsAboutGang(t, "{message: text, reason: "+string(reason)+"}")
			facts.Job.State.Blocker = tracking.Blocker{Reason: reason, Message: "text; it lost its room"}
			withTicket(&facts, c.ticket)
			wantAnswer(t, facts, append(c.want, "it lost its room", "help: wait", "!ask for less")...)
			facts.Gang = nil
			wantAnswer(t, facts, append(c.want, "it lost its room", "help: wait", "!ask for less")...)
		}
	}
}
