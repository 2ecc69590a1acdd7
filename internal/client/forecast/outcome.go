package forecast

import (
	"cmp"
	"slices"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/virtual"
)

// outcomes has one for each job of the scenario, in that order, and then for the idle ones.
func (p *play) outcomes() []*Job {
	jobs := make([]*Job, 0, len(p.parts)+len(p.idle))
	for i := range p.parts {
		jobs = append(jobs, p.outcomeOf(i))
	}
	for i, j := range jobs {
		for _, eviction := range p.Fates[i].Evictions {
			claimant := jobs[eviction.Claimant]
			if eviction.Cause != virtual.Drain && !slices.Contains(claimant.Evicts, j.Ref) {
				claimant.Evicts = append(claimant.Evicts, j.Ref)
			}
		}
	}
	p.findHopeless(jobs)
	for _, part := range p.idle {
		jobs = append(jobs, outcomeOfIdle(part))
	}
	return jobs
}

func (p *play) outcomeOf(i int) *Job {
	planned := &p.Jobs[i]
	fate := &p.Fates[i]
	j := &Job{Ref: p.parts[i].Ref, Queue: planned.Queue, New: p.parts[i].added != nil, Expires: fate.Expired}
	for _, eviction := range fate.Evictions {
		j.Evictions = append(j.Evictions, p.evictionOf(eviction, fate.Stints))
	}
	if len(fate.Stints) > 0 {
		j.Start = fate.Stints[0].Start
		j.Domains = fate.Stints[0].Domains
	}
	j.End = fate.End
	hadRoom := !planned.PlacedAt.IsZero() || (planned.OnlySums && len(planned.HeldSums) > 0)
	j.Overrun = hadRoom && planned.Duration > 0 && j.Start.Add(planned.Duration).Before(p.Now)
	switch {
	case hadRoom && len(j.Evictions) > 0:
		j.Outcome = Evicted
	case hadRoom:
		j.Outcome = Runs
	case j.Start.Equal(p.Now):
		j.Outcome = Starts
	default:
		j.Outcome = Waits
		j.Reason = fate.Cause.Reason
		j.Message = fate.Cause.Message
		p.explainWait(j, planned)
	}
	if planned.OnlySums {
		j.explainSums(p.parts[i])
	}
	return j
}

// explainWait is for the jobs that the policy has not judged at the start.
func (p *play) explainWait(j *Job, planned *virtual.Job) {
	switch {
	case planned.Arrival.After(p.Now):
		j.Message = cmp.Or(j.Message, "has yet to ask for room")
	case planned.Plain:
		j.Reason = tracking.NoRoom
		j.Message = "no node has room for its pods"
	}
}

func (p *play) evictionOf(e virtual.Eviction, stints []virtual.Stint) Eviction {
	eviction := Eviction{At: e.At, Cause: e.Cause, Pods: e.Pods, Whole: e.Whole}
	if e.Cause != virtual.Drain {
		eviction.For = p.parts[e.Claimant].Ref
	}
	if e.Whole && e.Stint+1 < len(stints) {
		eviction.Restart = stints[e.Stint+1].Start
	}
	return eviction
}

// findHopeless looks at the jobs that are left without room. Only the pods of daemons count as staying for good.
func (p *play) findHopeless(jobs []*Job) {
	empty := p.Input
	empty.Nominated = nil
	empty.Foreign = slices.DeleteFunc(slices.Clone(p.Foreign), func(pod policy.Pod) bool {
		return !isDaemon(pod.Shape.Pod)
	})
	var gangs, plain []*Job
	var samples []fit.Demand
	for i, j := range jobs {
		planned := &p.Jobs[i]
		switch {
		case !j.Start.IsZero():
			continue
		case !planned.Plain:
			empty.Gangs = append(empty.Gangs, planned.Gang)
			gangs = append(gangs, j)
		case len(planned.Required.Demands) > 0:
			samples = append(samples, fit.Demand{Name: plainSet, Shape: planned.Required.Demands[0].Shape, Count: 1})
			plain = append(plain, j)
		}
	}
	causes := slices.Concat(policy.Obstacles(empty), policy.PodObstacles(empty, samples))
	for i, j := range slices.Concat(gangs, plain) {
		if cause := causes[i]; cause.Reason != "" {
			j.Outcome = Never
			j.Reason = cause.Reason
			j.Message = cause.Message
		}
		if causes[i].Reason == tracking.AwaitsNodes {
			// Nobody knows when an autoscaler's nodes will come.
			j.Outcome = Waits
		}
	}
}

// outcomeOfIdle goes by what the job's kind would write in its status.
func outcomeOfIdle(p *part) *Job {
	state := p.state
	j := &Job{Ref: p.Ref, New: p.added != nil, Outcome: Waits}
	j.Reason = state.Blocker.Reason
	j.Message = state.Blocker.Message
	lasting := []tracking.Reason{
		tracking.InvalidSpec,
		tracking.Unreadable,
		tracking.Unsupported,
		tracking.NoPool,
		tracking.NoPriorityClass,
	}
	switch {
	case slices.Contains(lasting, j.Reason):
		j.Outcome = Never
	case state.Outcome == workload.Failed && j.New:
		j.Outcome = Never
		j.Reason = tracking.Reason(state.Reason)
		j.Message = "fails at once: " + state.Message
	case state.Blocked():
		j.Outcome = Waits
	case j.New:
		j.Outcome = Starts
		j.Message = "has no pod to run"
	default:
		j.Outcome = Runs
		j.Message = "needs no more room"
	}
	return j
}
