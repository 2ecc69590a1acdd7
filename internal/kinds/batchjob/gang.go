package batchjob

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// setName is the name of a Job's one pod set. One pod after another fills a member of that set, which is no index
// unless membersAreIndexes.
const setName = "main"

func (p *pass) queue() string { return p.request.queue(p.ledger.ticket.DefaultQueue) }

func (p *pass) queued() bool { return p.share != nil || p.queue() != "" }

// joinGang also gives a new Job the queue of its namespace. A Job's first pods can precede its first write.
func (p *pass) joinGang(pods []*corev1.Pod) {
	p.Join(p.job, &p.ledger.ticket)
	if p.share != nil {
		p.joinHost()
		return
	}
	hasQueue := p.request.namedQueue() != "" || p.ledger.ticket.DefaultQueue != ""
	if !hasQueue && !p.request.joinsPodGroup() && p.untouched() && len(pods) == 0 {
		p.TakeDefaultQueue()
	}
}

// stopForGang stops the pods of a gang that has ended, and those that a late create has put on a taken seat.
// The seat of a pod that is in a PodGroup is none of the Job's business.
func (p *pass) stopForGang() {
	if p.Gang == nil {
		return
	}
	for _, m := range p.members {
		if !tracking.Active(m.pod) || tracking.InPodGroup(m.pod) {
			continue
		}
		if p.recalled(m.pod) || p.onTakenSeat(m.pod) || p.stranded(m.pod) {
			p.stop(m, stopUncounted)
		}
	}
}

// stranded reports whether a pod waits for Volcano's scheduler, because it was made before Muster took its place.
func (p *pass) stranded(pod *corev1.Pod) bool {
	_, own := serialOf(p.job, pod)
	return own && p.request.forVolcano && p.queued() && !gang.Enrolled(pod) && pod.Spec.NodeName == ""
}

// recalled reports whether the pod must stop for its gang's sake. Taking the queue label off the Job ends the gang,
// but lets the pods finish that are neither gated nor evicted.
func (p *pass) recalled(pod *corev1.Pod) bool {
	return p.Gang.Recalls(pod) && (p.queued() || tracking.Gated(pod) || p.Gang.Evicts(pod))
}

// onTakenSeat reports whether a gated pod shares its seat with one that has the better right to it.
func (p *pass) onTakenSeat(pod *corev1.Pod) bool {
	set := p.Gang.Set(p.podSet())
	if set == nil || !tracking.Gated(pod) {
		return false
	}
	_, seat := gang.SeatOf(pod)
	return slices.ContainsFunc(set.Pods[seat.Member], func(other *corev1.Pod) bool {
		return other.DeletionTimestamp == nil && (!tracking.Gated(other) || other.Name < pod.Name)
	})
}

// requestRoom asks for seats for so many pods, and returns how many pods may be created now.
func (p *pass) requestRoom(want int) (vacant int) {
	if p.share != nil {
		return p.takeShare(want)
	}
	if !p.queued() || want == 0 {
		p.WithdrawGang()
		return want
	}
	if why, impossible := p.whyNoGang(); impossible {
		p.Waiting = why
		return 0
	}
	if end := p.backOffEnd(); p.Gang.Absent() && (!p.Reached(end) || p.awaitsVictims() || p.stuckWithGatedPod()) {
		p.WakeAt(end)
		p.PostponeGang()
		return 0
	}
	members := p.gangMembers(min(want, gang.MaxSize))
	p.seatsByIndex = p.membersAreIndexes()
	if p.seatsByIndex {
		members = p.unfinishedIndexes()
	}
	p.RequestGang(owner, p.gangSpec(members))
	for _, member := range members {
		if p.Gang.Vacant(gang.Seat{Set: setName, Member: member}) {
			p.vacant = append(p.vacant, member)
		}
	}
	return len(p.vacant)
}

// awaitsVictims reports whether an evicted pod has to end before it may be replaced. Its grace period may be
// longer than a new gang has to create its pods.
func (p *pass) awaitsVictims() bool {
	stopping := func(m *member) bool { return !tracking.Ended(m.pod) && p.Gang.Evicts(m.pod) }
	return !p.spec.replacesTerminating() && slices.ContainsFunc(p.members, stopping)
}

// stuckWithGatedPod reports whether the server refuses to let go of a pod that never started. Each further gang would
// leave more such pods behind, and might evict others for nothing.
func (p *pass) stuckWithGatedPod() bool {
	return slices.ContainsFunc(p.FailedEffects, func(failed plan.FailedEffect) bool {
		if failed.Outcome != plan.Refused || failed.Target.Resource != plan.Pods.Resource {
			return false
		}
		pod := plan.Pods.Get(p.View, failed.Target.Key)
		return pod != nil && tracking.Gated(pod)
	})
}

// backOffEnd returns when the last of the Job's back-offs ends.
func (p *pass) backOffEnd() time.Time {
	last := p.ledger.streak.retryTime()
	for _, tally := range p.ledger.retries {
		if end := tally.retryTime(); end.After(last) {
			last = end
		}
	}
	return last
}

func (p *pass) gangSpec(members []int) v1alpha1.GangSpec {
	sample := SamplePod(p.job)
	set := gang.PodSet(setName, sample, intset.Of(members...), intset.Of(p.required(members)...))
	set.Evictable = gang.Evictable(p.job, sample)
	gang.AddRules(&set, p.request.topologyRules()...)
	return v1alpha1.GangSpec{
		Anchors:           p.anchors(set.Topology),
		Queue:             p.queue(),
		PriorityClassName: p.spec.Template.Spec.PriorityClassName,
		ExpectedSeconds:   gang.Seconds(float64(ptr.Deref(p.spec.ActiveDeadlineSeconds, 0))),
		PodSets:           []v1alpha1.PodSet{set},
	}
}

// gangMembers picks so many members: first those that have a running pod, then those that have a seat.
func (p *pass) gangMembers(want int) []int {
	chosen := map[int]bool{}
	for _, m := range p.members {
		if !p.running(m) {
			continue
		}
		// The seat is an annotation, which anyone may have edited.
		name, seat := gang.SeatOf(m.pod)
		if name == "" || tracking.InPodGroup(m.pod) || seat.Member < 0 || seat.Member > math.MaxInt32 {
			want--
		} else if !p.Gang.Recalls(m.pod) {
			chosen[seat.Member] = true
		}
	}
	members := slices.Sorted(maps.Keys(chosen))
	choose := func(member int) {
		if len(members) < want && !chosen[member] {
			members = append(members, member)
			chosen[member] = true
		}
	}
	if set := p.Gang.Set(setName); set != nil {
		for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
			choose(member)
		}
	}
	for member := 0; len(members) < want; member++ {
		choose(member)
	}
	return members
}

// required returns the members without which the gang does not run. After its start they never become more, and
// those that have room take the place of one that has lost it.
func (p *pass) required(members []int) []int {
	set := p.Gang.Set(setName)
	if set == nil || !set.Ungated {
		return members[:p.request.minimum(len(members), p.ledger.ticket.DefaultQueue)]
	}
	count := set.Needed.Common(intset.Of(members...))
	return set.BestForMinimum(members, 1)[:count]
}
