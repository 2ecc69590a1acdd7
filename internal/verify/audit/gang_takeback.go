package audit

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
)

// schedulersTime is the least that a scheduler must be given to answer before its silence counts.
const schedulersTime = 15 * time.Second

// takeBacks has the names of a job's Gangs that were taken back, and whether that was an eviction.
type takeBacks map[string]bool

func (t takeBacks) observe(gang *v1alpha1.Gang) {
	if gang.Status.State == v1alpha1.GangTakenBack {
		t[gang.Name] = evictedWhole(gang.Status)
	}
}

// recalls reports whether the job has been asked to stop a pod at no cost.
func (t takeBacks) recalls(pod *corev1.Pod) bool {
	gang, _ := seatOf(pod)
	_, takenBack := t[gang.Name]
	return pod.Annotations[recalledAnnotation] != "" || takenBack
}

func (t takeBacks) withoutEvictions() (count int) {
	for _, evicted := range t {
		if !evicted {
			count++
		}
	}
	return count
}

// checkNotBound checks a take-back for pods that the scheduler did not bind. Something
// in the history must have kept it from that, or else the gang never had its room.
func (g *gangs) checkNotBound(gang *gangLife) {
	excused := false
	for _, pod := range g.ungated[plan.KeyOf(gang)] {
		if !g.mayHaveSeemedStuck(pod, gang.last) {
			continue
		}
		node := pinnedNode(pod.Pod)
		arrival := g.arrivals[node]
		if arrival != nil && compareWrites(pod.placement, arrival) < 0 && pod.missedItsNode() {
			report := g.about(pod.placement, arrival, gang.last)
			report(RoomTaken, "gang %s was taken back after pod %s came to node %s",
				gang.Name, arrival.Object.GetName(), node)
			return
		}
		if rival := g.rivalOf(pod); rival != nil && pod.unschedulable {
			report := g.about(pod.placement, rival.from, gang.last)
			report(RoomTaken, "gang %s was taken back after the claim %s got a device that pod %s may have needed",
				gang.Name, rival.claim.Name, pod.Name)
			return
		}
		nodeDiffered := g.unseenBy(pod.placement, arrival) || g.unseenBy(pod.placement, g.nodeChanges[node]) ||
			g.devicesDiffered(pod)
		excused = excused || (nodeDiffered && pod.missedItsNode()) || pod.schedulerFailed(gang.last)
	}
	if !excused {
		g.about(
			gang.last,
		)(
			WholeGangs,
			"gang %s was taken back as not bound, and nothing kept it from its room",
			gang.Name,
		)
	}
}

func (g *gangs) mayHaveSeemedStuck(pod *gangPod, takeBack *Write) bool {
	return pod.waitEnded == nil || g.unseenBy(takeBack, pod.waitEnded)
}

// missedItsNode reports whether the pod was refused at first, or has never been bound.
func (p *gangPod) missedItsNode() bool { return p.unschedulable || p.Spec.NodeName == "" }

// schedulerFailed reports whether the scheduler had an error of its own, or said nothing of the pod for too long.
func (p *gangPod) schedulerFailed(takeBack *Write) bool {
	end := takeBack
	if p.waitEnded != nil {
		end = p.waitEnded
	}
	return p.schedulerError || (!p.unschedulable && end.At.Sub(p.pinnedAt) >= schedulersTime)
}

// noteScheduling keeps what the scheduler has done about an ungated pod.
func (p *gangPod) noteScheduling() {
	if p.waitEnded == nil && (p.Spec.NodeName != "" || !p.active()) {
		p.waitEnded = p.last
	}
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			p.unschedulable = p.unschedulable || c.Reason == corev1.PodReasonUnschedulable
			p.schedulerError = p.schedulerError || c.Reason == corev1.PodReasonSchedulerError
		}
	}
}

// noteUngate files a pod under the Gang whose seat it has.
func (g *gangs) noteUngate(pod *gangPod, gang plan.Key, placement *Write) {
	pod.placement = placement
	pod.pinnedAt = pod.last.At
	// A pin can land long after it was sent, and the controller's wait began then.
	if sent, err := time.Parse(time.RFC3339, pod.Annotations["muster.dev/pinned-at"]); err == nil {
		pod.pinnedAt = sent
	}
	g.ungated[gang] = append(g.ungated[gang], pod)
}
