package batchjob

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// joinHost gives up any gang of the Job's own for that of its host.
func (p *pass) joinHost() {
	p.Require(p.share.Prerequisites...)
	p.WithdrawGang()
	p.Gang = p.share.Gang
	p.ledger.hostRound = p.share.Round
}

// leaveGang leaves it to a host to take the Job's members out of its gang.
func (p *pass) leaveGang() {
	if p.share == nil {
		p.WithdrawGang()
	}
}

// podSet is the name of the set that has the Job's members.
func (p *pass) podSet() string {
	if p.share != nil {
		return p.share.Set
	}
	return setName
}

// takeShare finds the vacant seats of a Job that has a host, and returns how many pods may be created now.
func (p *pass) takeShare(want int) (vacant int) {
	p.seatsByIndex = p.placesIndexes()
	for member := range p.share.Size {
		if p.Gang.Vacant(p.sharedSeat(member)) {
			p.vacant = append(p.vacant, member)
		}
	}
	return min(want, len(p.vacant))
}

// sharedSeat counts the members from the Job's first.
func (p *pass) sharedSeat(member int) gang.Seat {
	return gang.Seat{Set: p.share.Set, Member: p.share.First + member}
}

// enrol makes a new pod a gated member of the Job's gang, or of its host's.
func (p *pass) enrol(pod *corev1.Pod, member int) {
	if p.share != nil {
		p.Gang.Host(pod, p.sharedSeat(member))
	} else {
		p.Gang.Enrol(pod, gang.Seat{Set: setName, Member: member})
	}
}

// noteWaitForHost tells a wait of this Job from one of the other Jobs in the gang.
func (p *pass) noteWaitForHost(want int) {
	if p.share == nil {
		return
	}
	seated := len(p.vacant)
	for _, m := range p.members {
		beingReplaced := tracking.Terminating(m.pod) && p.Gang != nil && p.Gang.InRound(m.pod)
		if p.running(m) || beingReplaced {
			seated++
		}
	}
	gated := func(m *member) bool { return p.running(m) && tracking.Gated(m.pod) }
	if seated < want || slices.ContainsFunc(p.members, gated) {
		p.Waiting = p.share.Waiting
	}
}

// blocker leaves out the cause of a shared gang, unless this Job is one that waits for it.
func (p *pass) blocker() tracking.Blocker {
	if p.share != nil && p.Waiting.Message == "" {
		failure, _ := tracking.BlockerOf(p.Snapshot)
		return failure
	}
	return p.Blocker()
}

// blameless reports whether a pod may have failed only because Muster has stopped its peers. The Jobs of a host
// do not stop their pods at one time, so that goes for every pod of a round that is over.
func (p *pass) blameless(pod *corev1.Pod) bool {
	return gang.Marked(pod) || (p.share != nil && p.Gang != nil && p.Gang.Outdates(pod))
}
