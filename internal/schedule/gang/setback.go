package gang

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// Setback is a loss of room to other work. A ticket keeps it when it is over, so that it is announced only once.
type Setback struct {
	// Round is that of the Gang which lost the room.
	Round int `json:"round,omitempty"`
	// ID is the digest of an eviction, or the UID of a preempted pod.
	ID      string `json:"id"`
	Message string `json:"message"`
	// Cause is empty for a preemption by the scheduler.
	Cause v1alpha1.EvictionCause `json:"cause,omitempty"`
	// Whole is set if all the pods of the round are evicted.
	Whole bool `json:"whole,omitempty"`
	// Over is set once the gang runs again, or the job wants none.
	Over bool `json:"over,omitempty"`
}

// Lasts reports whether the gang has yet to get the room again.
func (s Setback) Lasts() bool { return s.ID != "" && !s.Over }

func (s *Setback) end() { s.Over = s.ID != "" }

// preemptedPods files, by the UID of their job, the held pods that the scheduler has deleted to make room.
var preemptedPods = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if !wasPreempted(pod) {
		return nil
	}
	return holderOf(pod)
})

func wasPreempted(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && Enrolled(pod) && disruptedBy(pod, corev1.PodReasonPreemptionByScheduler)
}

func disruptedBy(pod *corev1.Pod, reason string) bool {
	condition := tracking.Condition(pod, corev1.DisruptionTarget)
	return condition.Status == corev1.ConditionTrue && condition.Reason == reason
}

// noteEvictions reads the Gangs of earlier rounds too, since a job may restart while its gang is being evicted.
func (m *Membership) noteEvictions() {
	byRound := func(a, b *v1alpha1.Gang) int { return roundOf(a) - roundOf(b) }
	for _, g := range slices.SortedFunc(slices.Values(m.owned), byRound) {
		for _, e := range m.newEvictions(g) {
			whole := len(e.Members) == 0
			message := "the job " + DescribeEviction(e)
			if !whole {
				message = "part of " + message
			}
			m.ticket.Eviction = Setback{Round: roundOf(g), ID: digestOf(e), Message: shortened(message), Whole: whole}
			m.ticket.Eviction.Cause = e.Cause
			m.announce(tracking.Evicted, m.ticket.Eviction)
		}
	}
}

func (m *Membership) newEvictions(g *v1alpha1.Gang) []v1alpha1.Eviction {
	evictions := g.Status.Evictions
	switch known := m.ticket.Eviction; {
	case roundOf(g) < known.Round:
		return nil
	case roundOf(g) > known.Round:
		return evictions
	default:
		last := slices.IndexFunc(evictions, func(e v1alpha1.Eviction) bool { return digestOf(e) == known.ID })
		return evictions[last+1:]
	}
}

// digestOf covers the members, because a claim that is rewritten can come back to the same victim for more.
func digestOf(e v1alpha1.Eviction) string {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, e.ClaimID, e.At.Unix(), e.Members)
	return fmt.Sprintf("%016x", hash.Sum64())
}

// notePreemption names one pod for all that the scheduler takes at a time.
func (m *Membership) notePreemption(pods []*corev1.Pod) {
	known := func(pod *corev1.Pod) bool { return string(pod.UID) == m.ticket.Preemption.ID }
	if len(pods) == 0 || slices.ContainsFunc(pods, known) {
		return
	}
	const format = "the scheduler preempted pod %s on node %s for a pod of higher priority"
	pod := pods[0]
	message := fmt.Sprintf(format, pod.Name, NodeOf(pod))
	m.ticket.Preemption = Setback{Round: m.ticket.Round, ID: string(pod.UID), Message: message}
	m.announce(tracking.Preempted, m.ticket.Preemption)
}

func (m *Membership) announce(reason tracking.Reason, s Setback) {
	sentence := strings.ToUpper(s.Message[:1]) + s.Message[1:]
	m.Events = append(m.Events, plan.Warning(m.job, string(reason), sentence))
}

func (m *Membership) noteRecovery() {
	for _, s := range []*Setback{&m.ticket.Eviction, &m.ticket.Preemption} {
		if s.Lasts() && m.recoveredFrom(*s) {
			s.end()
		}
	}
}

// recoveredFrom asks only the minimum of a later Gang, and of the same Gang that it has all its pods again.
func (m *Membership) recoveredFrom(s Setback) bool {
	r := m.roster
	if r == nil || !r.Bound() {
		return false
	}
	if s.Round < m.ticket.Round {
		return true
	}
	underWay := slices.ContainsFunc(r.Status.Evictions, func(e v1alpha1.Eviction) bool { return !e.Done })
	return !underWay && !r.lacksPods() && !r.losesPods()
}

// losesPods reports whether a pod that has been evicted or preempted is still there.
func (r *Roster) losesPods() bool {
	lost := func(pod *corev1.Pod) bool {
		return recalledForClaim(pod) || disruptedBy(pod, corev1.PodReasonPreemptionByScheduler)
	}
	for _, set := range r.Sets {
		for _, pods := range set.Pods {
			if slices.ContainsFunc(pods, lost) {
				return true
			}
		}
	}
	return false
}

// Displaced reports whether the gang has been evicted, whole or in part, and has yet to get that room again.
func (m *Membership) Displaced() bool { return m.ticket.Eviction.Lasts() }

// BesideSetbacks adds to the cause of a wait, which may be zero, who has taken the gang's room.
func (m *Membership) BesideSetbacks(cause tracking.Blocker) tracking.Blocker {
	cause = beside(cause, tracking.Evicted, m.ticket.Eviction)
	return beside(cause, tracking.Preempted, m.ticket.Preemption)
}

func beside(cause tracking.Blocker, reason tracking.Reason, s Setback) tracking.Blocker {
	switch {
	case !s.Lasts():
		return cause
	case cause.Message == "":
		return tracking.Blocker{Reason: reason, Message: s.Message}
	case cause.Reason == tracking.PodTerminating:
		// That the pods have to go first is only a part of the setback.
		return tracking.Blocker{Reason: reason, Message: cause.Message + "; " + s.Message}
	default:
		return tracking.Blocker{Reason: cause.Reason, Message: cause.Message + "; " + s.Message}
	}
}
