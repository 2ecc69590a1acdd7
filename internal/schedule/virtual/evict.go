package virtual

import (
	"slices"
	"strconv"

	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// stored gives a new claim its ID. The claim may be nil.
func (r *run) stored(c *policy.Claim) *policy.Claim {
	if c == nil || c.ID != "" {
		return c
	}
	r.claims++
	return &policy.Claim{ID: strconv.Itoa(r.claims), Seats: c.Seats, Victims: c.Victims}
}

// evictFor reports whether the gang's claim had victims left.
func (r *run) evictFor(claimant *job) (evicted bool) {
	claim := claimant.gang.Claim
	for _, v := range claim.Victims {
		j := r.jobs[v.Key]
		if j != nil && j.isPlaced() && !j.gang.Ending && !slices.Contains(j.gang.EvictedFor, claim.ID) {
			r.evict(j, v, claimant)
			evicted = true
		}
	}
	return evicted
}

// evict tells pods to go. They keep their room until they depart.
func (r *run) evict(j *job, v policy.Victim, claimant *job) {
	g := &j.gang
	eviction := Eviction{At: r.Now, Cause: v.Cause, Claimant: claimant.place, Whole: len(v.Members) == 0}
	g.Pods = slices.Clone(g.Pods)
	for i, pod := range g.Pods {
		if !pod.Leaving && (eviction.Whole || v.Members[pod.Set].Has(pod.Member)) {
			g.Pods[i].Leaving = true
			g.Pods[i].Due = r.Now
			eviction.Pods++
		}
	}
	g.EvictedFor = append(slices.Clip(g.EvictedFor), claimant.gang.Claim.ID)
	if eviction.Whole {
		g.Ending = true
		g.Short = false
		g.Evictable = false
		g.Surplus = nil
		g.HeldSums = nil
		g.EvictionChain = claimant.gang.EvictionChain + 1
		r.evicted = append(r.evicted, j)
	}
	j.noteEviction(eviction)
	r.leaving = true
}

// depart takes away the pods that are leaving, and reports whether there were any.
func (r *run) depart() (departed bool) {
	if !r.leaving {
		return false
	}
	r.leaving = false
	departs := func(pod policy.Pod) bool { return pod.Departs(r.Now) }
	if slices.ContainsFunc(r.others, departs) {
		r.others = slices.DeleteFunc(slices.Clone(r.others), departs)
		r.foreignIsStale = true
		departed = true
	}
	for _, j := range slices.Concat(r.placed, r.plain) {
		if j.isPlaced() {
			gone := r.unseat(j, func(seat policy.Seat) bool { return j.gang.Ending || departs(seat.Pod) })
			departed = departed || gone > 0
		}
	}
	return departed
}

// takeReturning returns the evicted gangs whose jobs no longer wait for their pods to go.
func (r *run) takeReturning() (returning []*job) {
	var waiting []*job
	for _, j := range r.evicted {
		if j.ReplacesStopping || len(j.gang.Pods) == 0 {
			returning = append(returning, j)
		} else {
			waiting = append(waiting, j)
		}
	}
	r.evicted = waiting
	return returning
}

// requeue keeps an evicted gang's place in line.
func (r *run) requeue(j *job) {
	old := j.gang
	if len(old.Pods) > 0 {
		old.Superseded = true
		r.superseded = append(r.superseded, old)
	}
	r.restart(j)
	j.gang.EvictionChain = old.EvictionChain
	// The key stays the same here, so a claim that still stands would take the new gang for its victim.
	j.gang.EvictedFor = old.EvictedFor
	r.line.add(j)
}

// dropSuperseded leaves their pods as those of no job.
func (r *run) dropSuperseded() {
	r.others = slices.Clip(r.others)
	for _, g := range r.superseded {
		for _, seat := range g.Pods {
			r.others = append(r.others, seat.Pod)
		}
		r.foreignIsStale = true
	}
	r.superseded = nil
}

// takeBack is for a gang that has lost a required seat, and has found no other in time.
func (r *run) takeBack(j *job) {
	if evictions := j.fate.Evictions; len(evictions) > 0 && evictions[len(evictions)-1].Cause == Drain {
		evictions[len(evictions)-1].Whole = true
	}
	r.restart(j)
	j.gang.EvictionChain = 0
	j.gang.TakeBacks++
	j.arrival = r.Now.Add(gang.FirstBackOff)
	r.setAlarm(j, j.arrival)
}

func (r *run) restart(j *job) {
	r.withdraw(j)
	j.reset(j.fresh())
	j.gang.Rank = 0
	j.gang.Claim = nil
}

func (r *run) drain() {
	if len(r.Drained) == 0 {
		return
	}
	drained := map[string]bool{}
	for _, node := range r.Drained {
		drained[node] = true
	}
	r.others = slices.DeleteFunc(slices.Clone(r.others), func(pod policy.Pod) bool { return drained[pod.Node] })
	r.foreignIsStale = true
	for _, j := range slices.Concat(r.placed, r.plain) {
		if !j.isPlaced() {
			continue
		}
		if pods := r.unseat(j, func(seat policy.Seat) bool { return drained[seat.Node] }); pods > 0 {
			j.noteEviction(Eviction{At: r.Now, Cause: Drain, Pods: pods})
		}
	}
}
