package policy

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// loss is a victim: one member above a minimum, or with the member -1 a whole job.
type loss struct {
	job    *job
	member int
}

// twin judges evictions for one claimant from the definitions, by counting everything again each time.
type twin struct {
	*sharingWorld
	Sharing
	claimant *job
}

// path is from a job's leaf up to the root.
func (t twin) path(j *job) (path []*queues.Queue) {
	for q := t.Tree.Find(j.queue).Leaf(); q != nil; q = q.Parent {
		path = append(path, q)
	}
	return path
}

// side is the part of a job's path that another job's lacks.
func (t twin) side(j, other *job) []*queues.Queue {
	return slices.DeleteFunc(t.path(j), func(q *queues.Queue) bool { return slices.Contains(t.path(other), q) })
}

// pods calls for each pod that is there once the losses are gone and the other claimants have come.
func (t twin) pods(losses []loss, each func(j *job, node string)) {
	for _, j := range t.jobs {
		for member, node := range j.seats {
			if !slices.Contains(losses, loss{job: j, member: member}) &&
				!slices.Contains(losses, loss{job: j, member: -1}) {
				each(j, node)
			}
		}
		if j.claim != nil && j != t.claimant {
			for _, seat := range j.claim.Seats {
				each(j, seat.Node)
			}
		}
	}
}

func (t twin) use(losses []loss) map[*queues.Queue]fit.Amounts {
	use := map[*queues.Queue]fit.Amounts{}
	for q := range t.Shares {
		use[q] = fit.Amounts{}
	}
	t.pods(losses, func(j *job, _ string) {
		for _, q := range t.path(j) {
			use[q].Add(j.shape.Needs, 1)
		}
	})
	return use
}

// held is a queue's use, with what it and those below it keep idle.
func (t twin) held(q *queues.Queue, use map[*queues.Queue]fit.Amounts) int64 {
	idle := int64(0)
	for _, member := range q.Members() {
		kept := t.Shares[member].Kept["cpu"]
		idle += max(kept-use[member]["cpu"], min(kept, t.held(member, use)-use[member]["cpu"]))
	}
	return use[q]["cpu"] + idle
}

// starts reports whether the claimant fits the nodes, its limits, and the entitlements that the losses call for.
func (t twin) starts(losses []loss) bool {
	free := map[string]fit.Amounts{}
	for name, allocatable := range t.nodes {
		free[name] = maps.Clone(allocatable)
	}
	t.pods(losses, func(j *job, node string) { free[node].Add(j.shape.Needs, -1) })
	pods := 0
	for _, left := range free {
		for ; left.Covers(t.claimant.shape.Needs); left.Add(t.claimant.shape.Needs, -1) {
			pods++
		}
	}
	needs := t.claimant.needs()
	before := t.use(losses)
	after := t.use(losses)
	for _, q := range t.path(t.claimant) {
		after[q].Add(needs, 1)
	}
	for _, q := range t.path(t.claimant) {
		if capability, listed := q.Capability["cpu"]; listed && after[q]["cpu"] > capability {
			return false
		}
		if held := t.held(q, after); held > max(t.Shares[q].Ceiling["cpu"], t.held(q, before)) {
			return false
		}
	}
	for _, l := range losses {
		for _, q := range t.side(t.claimant, l.job) {
			if len(t.above(q, after[q], needs)) > 0 {
				return false
			}
		}
	}
	return pods >= t.claimant.minimum
}

// above returns the resources of some work in which a use is above a queue's entitlement.
func (t twin) above(q *queues.Queue, use, work fit.Amounts) (names []corev1.ResourceName) {
	for name := range work {
		if t.Shares[q].Counts(name, work) && use[name] > t.Shares[q].Entitlement[name] {
			names = append(names, name)
		}
	}
	return names
}

func (t twin) borrowed(q *queues.Queue, l loss, losses []loss) bool {
	contested := func(name corev1.ResourceName) bool { return t.claimant.shape.Needs[name] > 0 }
	return slices.ContainsFunc(t.above(q, t.use(losses)[q], l.job.shape.Needs), contested)
}

// permitted judges one loss alone.
func (t twin) permitted(l loss) bool {
	rules := t.Tree.Find(l.job.queue)
	if !l.job.evictable || (l.member >= 0 && l.member < l.job.minimum) {
		return false
	}
	if l.job.queue == t.claimant.queue {
		return rules.AllowsPreempt && l.job.priority < t.claimant.priority
	}
	shields := func(q *queues.Queue) bool { return q.Unreclaimable || !t.borrowed(q, l, nil) }
	return rules.AllowsReclaim && !slices.ContainsFunc(t.side(l.job, t.claimant), shields)
}

// fair reports whether each queue that loses something still borrowed before one of its losses.
func (t twin) fair(losses []loss) bool {
	for _, l := range losses {
		for _, q := range t.side(l.job, t.claimant) {
			wasLast := func(last loss) bool {
				before := without(losses, last)
				for member := last.job.minimum; last.member < 0 && member < last.job.size; member++ {
					before = append(before, loss{job: last.job, member: member})
				}
				return slices.Contains(t.path(last.job), q) && t.borrowed(q, last, before)
			}
			if !slices.ContainsFunc(losses, wasLast) {
				return false
			}
		}
	}
	return true
}

func without(losses []loss, spared loss) []loss {
	return slices.DeleteFunc(slices.Clone(losses), func(l loss) bool { return l == spared })
}

// anyWay tries every set of permitted losses. It gives up on cases that are too large for that.
func (t twin) anyWay() (losses []loss, found bool) {
	const mostCandidates = 7
	var all []loss
	for _, j := range t.jobs {
		for member := -1; member < j.size; member++ {
			l := loss{job: j, member: member}
			if j.seats[max(0, member)] != "" && t.permitted(l) {
				all = append(all, l)
			}
		}
	}
	if len(all) > mostCandidates {
		return nil, false
	}
	for subset := 1; subset < 1<<len(all); subset++ {
		losses = nil
		for i, l := range all {
			if subset&(1<<i) != 0 && !slices.Contains(losses, loss{job: l.job, member: -1}) {
				losses = append(losses, l)
			}
		}
		if t.starts(losses) && t.fair(losses) {
			return losses, true
		}
	}
	return nil, false
}

// wouldBorrowFromWaiting reports whether the claimant is above an entitlement unless it evicts relatives,
// while a job of another queue waits within its own.
func (t twin) wouldBorrowFromWaiting() bool {
	within := func(j *job, path []*queues.Queue) bool {
		return !slices.ContainsFunc(path, func(q *queues.Queue) bool {
			use := t.use(nil)[q]
			use.Add(j.needs(), 1)
			return len(t.above(q, use, j.needs())) > 0
		})
	}
	return slices.ContainsFunc(t.jobs, func(j *job) bool {
		return j.placedAt.IsZero() && within(j, t.path(j)[:1]) && !within(t.claimant, t.side(t.claimant, j))
	})
}

// isBehindItsOwnQueue reports whether a job ahead in the claimant's queue has reserved what the claimant lacks:
// room that is idle, or a limit that is too low for both.
func (t twin) isBehindItsOwnQueue(reservations []Reservation) bool {
	return slices.ContainsFunc(reservations, func(r Reservation) bool {
		holder := t.job(r.Holder.Name)
		if holder == t.claimant || holder.queue != t.claimant.queue {
			return false
		}
		use := t.use(nil)
		for _, q := range t.path(holder) {
			use[q].Add(holder.needs(), 1)
			use[q].Add(t.claimant.needs(), 1)
		}
		tooLow := func(q *queues.Queue) bool {
			isLimited := len(q.Capability) > 0 || t.held(q, use) > use[q]["cpu"]
			return isLimited && t.held(q, use) > t.Shares[q].Ceiling["cpu"]
		}
		return t.starts(nil) || slices.ContainsFunc(t.path(holder), tooLow)
	})
}
