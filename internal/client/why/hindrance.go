package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
)

// shownHindrances bounds the answer on a cluster of many teams.
const shownHindrances = 4

// hindrance is why a gang does not evict some work that has the room it needs.
type hindrance struct{ cause, advice string }

// claimant is a waiting gang, as one that might evict.
type claimant struct {
	jobs.Waiter
	queue *jobs.Queue
	needs fit.Amounts
	// awaitsMinRuntime is set if admission has found victims that are too young.
	awaitsMinRuntime bool

	// hasRivals is set once work is found that has a lower priority, or that borrows what the gang is entitled to.
	hasRivals  bool
	hindrances []hindrance
}

// explainHindrances says why a gang that waits for room evicts nothing.
func (e *explainer) explainHindrances(blocker tracking.Blocker) {
	own := jobs.FindQueue(e.Queues, e.Gang.Spec.Queue)
	if own == nil || own.Node == nil || !lacksRoom(blocker.Reason) {
		return
	}
	c := &claimant{queue: own, needs: e.minimum(), awaitsMinRuntime: AwaitsMinRuntime(blocker)}
	if i := slices.IndexFunc(own.Waiting, e.isThisJob); i >= 0 {
		c.Waiter = own.Waiting[i]
		c.considerPreempting()
	}
	for _, other := range e.Queues {
		if other != own && other.Running > 0 && other.Node != nil {
			c.considerReclaiming(e.branchOf(own, other), e.branchOf(other, own))
		}
	}
	if c.NeverEvicts && c.hasRivals {
		e.because("it evicts nothing, since its PriorityClass or its pods have preemptionPolicy: Never")
		e.advise("submit it with a PriorityClass whose preemptionPolicy is PreemptLowerPriority")
	}
	for _, h := range c.hindrances[:min(len(c.hindrances), shownHindrances)] {
		e.because("%s", h.cause)
		e.advise(h.advice)
	}
}

func (c *claimant) hinder(advice, format string, args ...any) {
	if h := (hindrance{cause: fmt.Sprintf(format, args...), advice: advice}); !slices.Contains(c.hindrances, h) {
		c.hindrances = append(c.hindrances, h)
	}
}

func (c *claimant) considerPreempting() {
	q := c.queue
	lower := slices.DeleteFunc(c.rivalsIn(q), func(r jobs.Runner) bool { return r.Priority >= c.Priority })
	if len(lower) == 0 {
		return
	}
	c.hasRivals = true
	lead := "lower priorities run in the queue " + q.Name
	if !q.Node.AllowsPreempt {
		c.hinder(adviceToAllow(q, q.Node.AllowsReclaim, true), "%s, which does not allow preempt", lead)
		return
	}
	c.considerVictims(lead, q, lower)
}

// considerReclaiming takes the branches of the claimant's queue and of another, below the queue that they share.
func (c *claimant) considerReclaiming(ours, theirs []*jobs.Queue) {
	lent := borrowedOf(theirs, c.needs)
	if lent == "" || len(ours) == 0 {
		return
	}
	other := theirs[0]
	shield, advice := shieldOf(theirs)
	if q, name := firstAbove(ours, c.needs, entitlementOf); q != nil {
		// A larger entitlement would not help against a shield or a limit.
		if limited, _ := firstAbove(ours, c.needs, limitOf); shield == "" && limited == nil {
			c.hinderByEntitlement(q, name)
		}
		return
	}
	c.hasRivals = true
	lead := "the queue " + other.Name + " borrows " + lent
	if shield != "" {
		c.hinder(advice, "%s, and %s", lead, shield)
		return
	}
	c.considerVictims(lead, other, c.rivalsIn(other))
}

func (c *claimant) hinderByEntitlement(q *jobs.Queue, name corev1.ResourceName) {
	has := fit.AmountsOf(q.Share.Entitlement).Text(name)
	if used := fit.AmountsOf(q.Share.Used); used[name] > 0 {
		has += " and uses " + used.Text(name)
	}
	const format = "it cannot reclaim: its minimum needs %s, and the queue %s is entitled to %s"
	c.hinder("have the queue "+q.Name+" given more spec.deserved", format, c.needs.Phrase(name), q.Name, has)
}

// considerVictims is for jobs that the rules of their queue would let the claimant evict.
func (c *claimant) considerVictims(lead string, q *jobs.Queue, victims []jobs.Runner) {
	if c.awaitsMinRuntime && q.Node.MinRuntime > 0 {
		minRuntime := duration.HumanDuration(q.Node.MinRuntime)
		c.hinder("", "%s, and its %s is %s", lead, queues.MinRuntimeAnnotation, minRuntime)
	}
	for _, victim := range victims {
		job := victim.Job + " in " + victim.Namespace
		switch victim.Shield {
		case jobs.NotPreemptable:
			advice := "have " + gang.PreemptableKey + " taken off " + job + " and its pods"
			c.hinder(advice, `%s, but %s is shielded by %s: "false"`, lead, job, gang.PreemptableKey)
			return
		case jobs.Exempt:
			c.hinder("", "%s, but %s is a load test or system work, which is never evicted", lead, job)
			return
		case jobs.NoShield:
		}
	}
}

// rivalsIn returns the jobs of a queue that use something which the claimant needs. Every gang uses pods, so those
// count only if it needs nothing else.
func (c *claimant) rivalsIn(q *jobs.Queue) []jobs.Runner {
	return slices.DeleteFunc(slices.Clone(q.Runners), func(r jobs.Runner) bool {
		return !slices.ContainsFunc(c.needs.Names(), func(name corev1.ResourceName) bool {
			return r.Used[name] > 0 && (name != corev1.ResourcePods || len(c.needs) == 1)
		})
	})
}
