package jobset

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/batchjob"
	"muster.dev/muster/internal/kinds/workload"
)

const (
	// noJobs means that JobSet's controller has not made Jobs that the set should have.
	noJobs tracking.Reason = "NoJobs"
	// foreignJob means that another controller runs one of the set's Jobs.
	foreignJob tracking.Reason = "ForeignJob"
	// awaitsRestart means that the set waits until JobSet's controller has dealt with a Job's failure.
	awaitsRestart tracking.Reason = "AwaitsRestart"
	// backOff means that the set waits until one of its Jobs may retry.
	backOff tracking.Reason = "BackOff"
)

// askForRoom brings the Gang to what the set's Jobs need.
func (p *pass) askForRoom() {
	wave := p.waveToRun()
	if wave == nil {
		p.WithdrawGang()
		return
	}
	p.lineUp(wave)
	if delay := p.delay(wave); p.Gang.Absent() && delay.Message != "" {
		p.Waiting = delay
		p.PostponeGang()
		return
	}
	p.request(wave)
}

// waveToRun returns nil if the set is to have no Gang.
func (p *pass) waveToRun() []entry {
	if suspended(p.set) {
		return nil
	}
	p.Waiting = p.obstacle()
	// An obstacle that comes up in a gang with room concerns only Jobs that have not started.
	runsOn := p.Gang.Queue() != "" && len(sizeProblems(p.set)) == 0
	if p.Waiting.Message != "" && !runsOn {
		return nil
	}
	if len(p.jobs) == 0 && len(p.set.Status.ReplicatedJobsStatus) == 0 {
		return p.waveWithoutJobs()
	}
	return p.currentWave()
}

func (p *pass) request(wave []entry) {
	spec := p.gangSpec(wave)
	switch {
	case slices.ContainsFunc(spec.PodSets, func(set v1alpha1.PodSet) bool { return set.Members != "" }):
		p.ledger.Ticket.DefaultQueue = spec.Queue
		p.RequestGang(owner, spec)
	case slices.ContainsFunc(p.childrenOf(wave...), func(c child) bool { return c.Busy }):
		// The round lasts until its pods are counted, since a failure after its end would be forgiven.
		p.PostponeGang()
	default:
		p.Waiting = p.causeAmongJobs()
		p.WithdrawGang()
	}
}

// waveWithoutJobs keeps room from a set whose Jobs may turn out not to be Muster's, or do not come at all. Any other
// set asks at once, so that it has its place in line.
func (p *pass) waveWithoutJobs() []entry {
	due := p.set.CreationTimestamp.Add(workload.UnclaimedPatience)
	p.WakeAt(due)
	hasAsked := !p.Gang.Absent() || p.ledger.Ticket.Round > 0
	if p.namesMuster() && (!hasAsked || !p.Reached(due)) {
		return p.currentWave()
	}
	if p.Reached(due) {
		p.Waiting = tracking.Blocker{Reason: noJobs, Message: "JobSet's controller has made none of its Jobs"}
	}
	return nil
}

// namesMuster is false if only a policy of the namespace can hand the Jobs to Muster.
func (p *pass) namesMuster() bool {
	return !slices.ContainsFunc(entriesOf(p.set), func(e entry) bool {
		return ptr.Deref(e.Template.Spec.ManagedBy, "") != batchjob.ManagedBy
	})
}

// obstacle is why the set's Jobs cannot be one gang, or zero.
func (p *pass) obstacle() tracking.Blocker {
	for _, problem := range problemsOf(p.set, true) {
		if problem.Effect != workload.Ignored {
			return tracking.Blocker{Reason: tracking.Unsupported, Message: problem.String()}
		}
	}
	if i := slices.IndexFunc(p.jobs, isForeign); i >= 0 {
		const format = "the Job %s goes around the queue, since its spec.managedBy is not %s"
		return tracking.Blocker{Reason: foreignJob, Message: fmt.Sprintf(format, p.jobs[i].Name, batchjob.ManagedBy)}
	}
	return tracking.Blocker{}
}

// delay is why the Jobs could not fill the seats of a new Gang yet, or zero. That Gang would only be taken back.
func (p *pass) delay(wave []entry) tracking.Blocker {
	for _, job := range p.jobs {
		if _, current := slotOf(p.set, job); !current {
			message := "it queues again once the old Job " + job.Name + " is gone"
			return tracking.Blocker{Reason: tracking.PodTerminating, Message: message}
		}
	}
	for _, c := range slices.DeleteFunc(p.childrenOf(wave...), func(c child) bool { return !c.exists() }) {
		name := c.job.Name
		switch retry := batchjob.RetryAt(c.job, p.Now); {
		case c.Failing:
			message := "the Job " + name + " has failed, and JobSet's controller has yet to act on that"
			return tracking.Blocker{Reason: awaitsRestart, Message: message}
		case c.Stopping:
			message := "it queues again once the pods of the Job " + name + " have stopped"
			return tracking.Blocker{Reason: tracking.PodTerminating, Message: message}
		case p.ledger.Ticket.TakeBacks > 0 && !c.Complete && batchjob.HostRound(c.job) != p.ledger.Ticket.Round:
			// A Job that cannot be written can make no pod.
			return tracking.Blocker{Reason: tracking.TakenBack, Message: "the Job " + name + " has yet to note that"}
		case !retry.IsZero():
			p.WakeAt(retry)
			return tracking.Blocker{Reason: backOff, Message: "it queues again once the Job " + name + " may retry"}
		}
	}
	return p.missingJob(wave)
}

// missingJob is for a set that has been taken back. Without a Job that should exist, it would be so again and again.
func (p *pass) missingJob(wave []entry) tracking.Blocker {
	if p.ledger.Ticket.TakeBacks == 0 {
		return tracking.Blocker{}
	}
	for i, e := range wave {
		children := p.childrenOf(e)
		due := len(awaited(p.set, wave[:i], e)) == 0 || slices.ContainsFunc(children, child.exists)
		if index := slices.IndexFunc(children, func(c child) bool { return !c.exists() }); due && index >= 0 {
			message := "JobSet's controller has not made the Job " + jobName(p.set.Name, e, index)
			return tracking.Blocker{Reason: noJobs, Message: message}
		}
	}
	return tracking.Blocker{}
}
