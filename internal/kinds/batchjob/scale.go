package batchjob

import (
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// maxCreatesPerPass keeps a pass short, so that a large Job notices failures and edits soon.
const maxCreatesPerPass = 500

// scale brings the number of running pods to what the Job wants.
func (p *pass) scale() {
	p.result.RecheckBy(p.deadline())
	p.stopForGang()
	running := p.stopMisfits()
	want := p.wanted(len(running))
	for _, m := range running[min(want, len(running)):] {
		p.stop(m, stopUncounted)
	}
	budget := min(p.requestRoom(want), maxCreatesPerPass)
	places, indexes := p.occupied()
	if room := want - places; room > 0 && !p.waiting(p.ledger.streak) {
		p.create(room, budget, indexes)
	}
}

func (p *pass) wanted(running int) int {
	switch {
	case p.spec.suspended():
		return 0
	case !p.spec.workQueue():
		return max(0, min(p.spec.parallelism(), p.spec.completions()-p.successes()-p.failed.Len()))
	case p.successes() > 0:
		// The queue is empty: those at work may finish, and no more are needed.
		return running
	default:
		return p.spec.parallelism()
	}
}

// occupied returns how many places of the parallelism are taken, and by which indexes.
// A pod that is to be stopped keeps its place until it is deleted, since it may yet succeed.
func (p *pass) occupied() (places int, indexes map[int]bool) {
	indexes = map[int]bool{}
	for _, m := range p.members {
		_, open := p.attemptOf(m)
		if open || tracking.Active(m.pod) || (tracking.Terminating(m.pod) && !p.spec.replacesTerminating()) {
			places++
			indexes[m.index] = true
		}
	}
	return places, indexes
}

// waiting reports whether a back-off is still running, and if so looks again at its end.
func (p *pass) waiting(f failures) bool {
	end := f.retryTime()
	if !end.After(p.snapshot.Now) {
		return false
	}
	p.result.RecheckBy(end)
	return true
}

// create fills room. Open attempts without a pod go first: their earlier create may
// still land, and only using the same name keeps that from being one pod too many.
func (p *pass) create(room, budget int, taken map[int]bool) {
	for _, n := range p.unseen {
		index := p.ledger.open[n].index
		if p.spec.indexed() && (!p.spec.wants(index) || p.settled(index) || taken[index]) {
			continue
		}
		if room == 0 || budget == 0 {
			return
		}
		p.createPod(n)
		// The pod may be missing because another leader has since counted and released it.
		p.needsCurrentJob = true
		taken[index] = true
		room--
		budget--
	}
	budget = min(budget, maxOpenAttempts-len(p.ledger.open))
	if p.spec.indexed() {
		p.startIndexes(room, budget, taken)
		return
	}
	for range min(room, budget) {
		p.createPod(p.ledger.issue(attempt{index: noIndex}))
	}
}

// startIndexes starts the lowest indexes that have no pod. One that is backing off keeps its place.
func (p *pass) startIndexes(room, budget int, taken map[int]bool) {
	for index := range p.completed.Union(p.failed).Missing(p.spec.completions()) {
		if room <= 0 || budget <= 0 {
			return
		}
		if taken[index] {
			continue
		}
		room--
		tally, retried := p.ledger.retries[index]
		if p.waiting(tally) ||
			(!retried && len(p.ledger.retries) > 0 && len(p.ledger.retries)+len(p.ledger.open) >= maxOpenAttempts) {
			continue
		}
		if retried {
			tally.last = 0
			p.ledger.retries[index] = tally
		}
		p.createPod(p.ledger.issue(attempt{index: index}))
		budget--
	}
}

func (p *pass) createPod(n serial) {
	index := p.ledger.open[n].index
	pod := newPod(p.job, n, index, p.ledger.retries[index])
	if p.queued() {
		p.gang.Enrol(pod, gang.Seat{Set: setName, Member: p.vacant[0]})
		p.vacant = p.vacant[1:]
	}
	p.actions = append(p.actions, plan.Pods.Create(pod).
		Announcing(plan.Normal(p.job, "SuccessfulCreate", "Created pod: "+pod.Name)).
		OrWarn(p.job, "FailedCreate", "Error creating"))
}
