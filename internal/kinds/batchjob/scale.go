package batchjob

import (
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds/decision"
)

// scale brings the number of running pods to what the Job wants.
func (p *pass) scale() {
	p.Plan.RecheckBy(p.deadline())
	p.stopForGang()
	running := p.stopMisfits()
	want := p.wanted(len(running))
	for _, m := range running[min(want, len(running)):] {
		p.stop(m, stopUncounted)
	}
	budget := min(p.requestRoom(want), decision.MaxCreates)
	p.noteWaitForHost(want)
	places, indexes := p.occupied()
	room := want - places
	if room <= 0 {
		return
	}
	if end := p.ledger.streak.retryTime(); !p.Reached(end) {
		p.WakeAt(end)
		return
	}
	p.create(room, budget, indexes)
}

func (p *pass) wanted(running int) int {
	switch {
	case p.spec.suspended():
		return 0
	case !p.spec.workQueue():
		return max(0, min(p.spec.parallelism(), p.spec.completions()-p.successes()-p.failed.Len()))
	case p.successes() > 0:
		// The work queue is empty: the pods at work may finish, and no more are needed.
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
		if open || p.spec.keepsPlace(m.pod) {
			places++
			indexes[m.index] = true
		}
	}
	return places, indexes
}

// retriesFillLedger reports whether the ledger would have no room for the failures of one more index.
func (p *pass) retriesFillLedger() bool {
	return len(p.ledger.retries) > 0 && len(p.ledger.retries)+len(p.ledger.open) >= maxOpenAttempts
}

// openAttempt opens the next attempt whose name is free. A rebuilt ledger does not know the pods that were
// already released, and an attempt with the name of one would count that pod a second time.
func (p *pass) openAttempt(index int) serial {
	for p.PodExists(podKey(p.job, p.ledger.next, index).Name) {
		p.ledger.next++
	}
	return p.ledger.issue(attempt{index: index})
}

// create fills room. Open attempts without a pod go first: their earlier create may
// still land, and only using the same name keeps that from being one pod too many.
func (p *pass) create(room, budget int, taken map[int]bool) {
	for _, n := range p.unseen {
		index := p.ledger.open[n].index
		if p.spec.indexed() && (!p.spec.wants(index) || p.settled(index) || taken[index] || p.lacksSeat(index)) {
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
		p.createPod(p.openAttempt(noIndex))
	}
}

// startIndexes starts the lowest indexes that have no pod. One that is backing off keeps its place.
func (p *pass) startIndexes(room, budget int, taken map[int]bool) {
	for index := range p.completed.Union(p.failed).Missing(p.spec.completions()) {
		if room <= 0 || budget <= 0 {
			return
		}
		if taken[index] || p.lacksSeat(index) {
			continue
		}
		room--
		tally, retried := p.ledger.retries[index]
		if end := tally.retryTime(); !p.Reached(end) {
			p.WakeAt(end)
			continue
		}
		if !retried && p.retriesFillLedger() {
			continue
		}
		if retried {
			tally.last = 0
			p.ledger.retries[index] = tally
		}
		p.createPod(p.openAttempt(index))
		budget--
	}
}

func (p *pass) createPod(n serial) {
	index := p.ledger.open[n].index
	pod := newPod(p.job, n, index, p.ledger.retries[index])
	if p.queued() {
		p.enrol(pod, p.takeSeat(index))
	}
	p.Act(plan.Pods.Create(pod).
		Announcing(plan.Normal(p.job, "SuccessfulCreate", "Created pod: "+pod.Name)).
		OrWarn(p.job, "FailedCreate", "Error creating"))
}
