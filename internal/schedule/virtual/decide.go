package virtual

import (
	"slices"
	"time"

	"muster.dev/muster/internal/schedule/policy"
)

// mostIdleDecisions bounds those in a row that move only reservations and claims, so that time always goes on.
const mostIdleDecisions = 16

// progress is what a decision has changed.
type progress int

const (
	nothing progress = iota
	onlyPromises
	room
)

// settle does all that happens without the passing of time. Pods are slower to stop than admission is to decide.
func (r *run) settle() {
	for {
		r.schedulePlain()
		for idle := 0; idle < mostIdleDecisions && !r.isCancelled(); idle++ {
			changed := r.step()
			if changed == nothing {
				break
			}
			if changed == room {
				idle = 0
			}
		}
		if !r.depart() {
			return
		}
	}
}

// step is one decision, and what the jobs of victims do meanwhile. They need writes to make a new Gang and then to
// delete the old one, so admission decides before each of those.
func (r *run) step() progress {
	returning := r.takeReturning()
	changed := r.decide()
	if len(returning)+len(r.superseded) == 0 {
		return changed
	}
	r.dropSuperseded()
	for _, j := range returning {
		r.requeue(j)
	}
	return room
}

func isShort(j *job) bool { return j.gang.Short }

// input is valid until the next call.
func (r *run) input(waiting []policy.Gang) policy.Input {
	if r.foreignIsStale {
		r.foreignIsStale = false
		r.Foreign = slices.Clone(r.others)
		for _, j := range r.plain {
			for _, seat := range j.gang.Pods {
				r.Foreign = append(r.Foreign, seat.Pod)
			}
		}
	}
	r.Gangs = r.Gangs[:0]
	for _, j := range r.placed {
		r.Gangs = append(r.Gangs, j.gang)
	}
	r.Gangs = append(r.Gangs, waiting...)
	r.Gangs = append(r.Gangs, r.superseded...)
	return r.Input
}

func (r *run) decide() (changed progress) {
	r.recheck = time.Time{}
	if r.line.length == 0 && !slices.ContainsFunc(r.placed, isShort) {
		return nothing
	}
	jobs, decision := r.ask()
	if decision.Recheck.After(r.Now) {
		r.recheck = decision.Recheck
	}
	for i, j := range jobs {
		if isShort(j) {
			changed = max(changed, r.store(j, &decision.Outcomes[i]))
		}
	}
	return changed
}

// ask returns a decision, and the jobs of its outcomes.
func (r *run) ask() ([]*job, policy.Decision) {
	decide := r.Decide
	if decide == nil {
		decide = r.memory.Decide
	}
	for {
		front, gangs := r.line.front()
		decision := decide(r.input(gangs))
		r.result.Decisions++
		if !r.line.deepen(front, decision.Outcomes[len(r.placed):]) {
			return slices.Concat(r.placed, front), decision
		}
	}
}

// store is what admission does with an outcome.
func (r *run) store(j *job, outcome *policy.Outcome) (changed progress) {
	g := &j.gang
	if g.Rank != outcome.NextRank || g.Claim != outcome.Claim {
		changed = onlyPromises
		g.Rank = outcome.NextRank
		g.Claim = r.stored(outcome.Claim)
		r.line.touch(j)
	}
	if outcome.Evicts && r.evictFor(j) {
		changed = room
	}
	seats := r.storeSums(j, outcome)
	if outcome.Sums != policy.SumsUnchanged {
		changed = room
	}
	if outcome.Placed {
		r.start(j, r.Now)
	}
	if outcome.Placed || len(seats) > 0 {
		changed = room
		r.seat(j, seats)
		j.stint().Domains = outcome.Domains
	}
	return changed
}

// noteCauses shows the policy the whole line, and has it say in numbers why gangs wait.
func (r *run) noteCauses() {
	waiting := r.line.all()
	var gangs []policy.Gang
	for _, j := range waiting {
		gangs = append(gangs, j.gang)
	}
	decide := r.Decide
	if decide == nil {
		decide = policy.Decide
	}
	outcomes := decide(r.input(gangs)).Outcomes
	for i, j := range slices.Concat(r.placed, waiting) {
		j.fate.Cause = outcomes[i].Cause
	}
}
