package virtual

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/policy"
)

// run is the working state of Run. Its Now is the virtual time.
type run struct {
	Scenario
	cancelled func() bool
	result    Result
	memory    policy.Memory

	jobs map[plan.Key]*job
	// placed are the gangs that have room, in the order of their keys as admission has them.
	placed []*job
	line   line
	// plain are the jobs that are no gangs, from their arrival to their end.
	plain []*job
	// podKinds is by what one pod needs, and round counts the times that plain jobs were scheduled.
	podKinds map[string][]*podKind
	round    int
	// others are the pods of no job. Foreign adds those of plain jobs, unless foreignIsStale is set.
	others         []policy.Pod
	foreignIsStale bool

	alarms alarms
	// recheck is that of the latest decision.
	recheck time.Time
	claims  int
	// leaving is set if some pods may be about to go.
	leaving bool
	// evicted are the gangs that were evicted whole, and have yet to queue again.
	evicted []*job
	// superseded are those that just have, as they were, if they still have pods.
	superseded []policy.Gang
}

func newRun(s Scenario, cancelled func() bool) *run {
	r := &run{Scenario: s, cancelled: cancelled, others: s.Foreign, leaving: true}
	// The decisions use it as their buffer.
	r.Gangs = nil
	r.result = Result{Fates: make([]Fate, len(s.Jobs)), End: s.Now}
	r.jobs = make(map[plan.Key]*job, len(s.Jobs))
	r.podKinds = map[string][]*podKind{}
	r.line = line{quotas: s.Quotas, classes: map[classKey][]*class{}, longest: longLine}
	if s.Decide != nil {
		r.line.longest = len(s.Jobs)
	}
	for i := range s.Jobs {
		j := &job{Job: &s.Jobs[i], place: i, fate: &r.result.Fates[i]}
		j.reset(j.Request)
		j.arrival = j.Arrival
		if !j.arrival.After(s.Now) {
			j.arrival = s.Now
		}
		if !j.Plain {
			r.jobs[j.Key] = j
		}
		r.setAlarm(j, j.arrival)
	}
	return r
}

func (r *run) reached(t time.Time) bool { return !t.IsZero() && !t.After(r.Now) }

func (r *run) isCancelled() bool { return r.cancelled != nil && r.cancelled() }

// advance moves to the next time at which something may happen, if there is one.
func (r *run) advance() bool {
	next := plan.Plan{Recheck: r.recheck}
	if len(r.alarms) > 0 {
		next.RecheckBy(r.alarms[0].at)
	}
	if next.Recheck.IsZero() || (!r.Until.IsZero() && next.Recheck.After(r.Until)) || r.isCancelled() {
		return false
	}
	r.Now = next.Recheck
	return true
}

// wakeAll reports whether any job has come, gone or given up.
func (r *run) wakeAll() (changed bool) {
	for len(r.alarms) > 0 && r.reached(r.alarms[0].at) {
		j := heap.Pop(&r.alarms).(alarm).job
		changed = r.wake(j) || changed
	}
	if changed {
		r.result.End = r.Now
	}
	return changed
}

// wake does nothing for an alarm that an eviction has outdated.
func (r *run) wake(j *job) (changed bool) {
	switch {
	case j.isDone():
		return false
	case r.reached(j.arrival):
		r.arrive(j)
	case r.reached(j.Expiry) || r.reached(j.end):
		j.fate.Expired = r.reached(j.Expiry)
		j.fate.End = r.Now
		r.withdraw(j)
	case r.reached(j.givesUpAt):
		r.takeBack(j)
	default:
		return false
	}
	return true
}

func (r *run) arrive(j *job) {
	j.arrival = time.Time{}
	r.setAlarm(j, j.Expiry)
	if j.Plain {
		j.podKind = r.podKindOf(j)
		r.plain = append(r.plain, j)
	}
	switch {
	case !j.gang.PlacedAt.IsZero():
		r.start(j, j.gang.PlacedAt)
		r.seat(j, j.Pods)
	case j.OnlySums && !j.Short:
		r.line.add(j)
		r.awaitPods(j)
	case !j.Plain:
		r.line.add(j)
	}
}

// withdraw takes a job's room, or its place in line.
func (r *run) withdraw(j *job) {
	if j.isPlaced() {
		r.unseat(j, func(policy.Seat) bool { return true })
		j.stint().End = r.Now
	}
	switch at, isPlaced := slices.BinarySearchFunc(r.placed, j, byKey); {
	case j.Plain:
		r.plain = slices.DeleteFunc(r.plain, func(other *job) bool { return other == j })
	case isPlaced:
		r.placed = slices.Delete(r.placed, at, at+1)
	default:
		r.line.remove(j)
	}
}

func byKey(a, b *job) int {
	return cmp.Or(cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
}

func (r *run) setAlarm(j *job, at time.Time) {
	if !at.IsZero() {
		heap.Push(&r.alarms, alarm{at: at, job: j})
	}
}

type alarm struct {
	at  time.Time
	job *job
}

// alarms is a heap.
type alarms []alarm

func (a alarms) Len() int { return len(a) }

func (a alarms) Less(i, j int) bool {
	return cmp.Or(a[i].at.Compare(a[j].at), cmp.Compare(a[i].job.place, a[j].job.place)) < 0
}

func (a alarms) Swap(i, j int) { a[i], a[j] = a[j], a[i] }

func (a *alarms) Push(x any) { *a = append(*a, x.(alarm)) }

func (a *alarms) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
