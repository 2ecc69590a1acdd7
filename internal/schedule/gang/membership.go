package gang

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// Membership is a job's side of its gang, for one decision.
type Membership struct {
	// TakenBack is the Gang that this decision has found taken back, if any.
	TakenBack *v1alpha1.Gang
	// Events tell of the setbacks that this decision has found. They are due once the ticket is stored.
	Events []plan.Event

	snapshot plan.Snapshot
	job      plan.Object
	ticket   *Ticket
	owned    []*v1alpha1.Gang
	// stem is what the names of all the job's Gangs start with.
	stem string
	// roster is nil unless the current round's Gang exists and is not being deleted.
	roster *Roster
}

// Join finds a job's gang, and brings its ticket up to date.
func Join(s plan.Snapshot, job plan.Object, ticket *Ticket) *Membership {
	m := &Membership{snapshot: s, job: job, ticket: ticket, owned: byController.Find(s.View, string(job.GetUID()))}
	m.stem = m.prefix() + "-" + NameHash(job.GetUID()) + "-"
	for _, g := range m.owned {
		// A ledger that was rebuilt has lost count of the rounds, and its default queue.
		ticket.Round = max(ticket.Round, roundOf(g))
		ticket.DefaultQueue = cmp.Or(ticket.DefaultQueue, g.Annotations[defaultQueueAnnotation])
	}
	// Deleting an evicted Gang does not save its pods.
	if g := m.current(); g != nil && (g.DeletionTimestamp == nil || EvictedWhole(g.Status)) {
		m.follow(g)
	}
	m.noteRejections(turnedAway.Find(s.View, string(job.GetUID())))
	m.noteEvictions()
	m.notePreemption(preemptedPods.Find(s.View, string(job.GetUID())))
	m.noteRecovery()
	return m
}

func roundOf(g *v1alpha1.Gang) int {
	round, _ := strconv.Atoi(g.Name[strings.LastIndex(g.Name, "-")+1:])
	return round
}

func (m *Membership) follow(g *v1alpha1.Gang) {
	if LatestRefusal(g.Spec.Refusals) > LatestRefusal(m.ticket.Refusals) {
		// The serials must not start again after a ledger was rebuilt.
		m.ticket.Refusals = g.Spec.Refusals[max(0, len(g.Spec.Refusals)-MaxRefusals):]
	}
	if g.Status.State == v1alpha1.GangTakenBack {
		m.TakenBack = g
		m.ticket.noteTakeBack(g, m.snapshot.Now)
		return
	}
	m.roster = RosterOf(m.snapshot.View, g)
	if m.ticket.TakeBacks > 0 && m.roster.Bound() {
		m.ticket.forgetTakeBacks()
	}
	if m.ticket.Rejection != "" && m.roster.allRun() {
		m.ticket.Rejection = ""
	}
}

// prefix is as much of the job's name as leaves room for a suffix.
func (m *Membership) prefix() string {
	const longest = 48
	name := m.job.GetName()
	return strings.TrimRight(name[:min(len(name), longest)], ".")
}

func (m *Membership) name() string { return m.nameOf(m.ticket.Round) }

func (m *Membership) nameOf(round int) string { return m.stem + strconv.Itoa(round) }

// NameHash is the part of a Gang's name that follows from its job's UID.
func NameHash(job types.UID) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(job))
	return fmt.Sprintf("%08x", hash.Sum32())
}

func (m *Membership) current() *v1alpha1.Gang {
	name := m.name()
	if i := slices.IndexFunc(m.owned, func(g *v1alpha1.Gang) bool { return g.Name == name }); i >= 0 {
		return m.owned[i]
	}
	return nil
}

func (m *Membership) placed() bool { return m.roster != nil && m.roster.Status.PlacedAt != nil }

// Queue returns the queue in which the gang has its room, or "" if it has none.
func (m *Membership) Queue() string {
	if !m.placed() {
		return ""
	}
	return m.roster.Gang.Spec.Queue
}

// Set returns a pod set of the current Gang, or nil.
func (m *Membership) Set(name string) *Set {
	if m.roster == nil {
		return nil
	}
	return m.roster.Set(name)
}

// lingering is the cause of a job whose Gang has been deleted, and cannot go while writes to its pods are refused.
func (m *Membership) lingering() (blocker tracking.Blocker, blocked bool) {
	g := m.current()
	if g == nil || g.DeletionTimestamp == nil || tracking.Reason(g.Status.Reason) != tracking.Refused {
		return tracking.Blocker{}, false
	}
	message := "waits for its deleted Gang to go; " + g.Status.Message
	return tracking.Blocker{Reason: tracking.Refused, Message: message}, true
}

// Absent reports whether the current round has no Gang yet.
func (m *Membership) Absent() bool { return m.current() == nil }

// NextRound gives up the gang's room and all its pods.
func (m *Membership) NextRound() {
	m.ticket.Round++
	m.ticket.EvictionChain = 0
	m.roster = nil
}

// Withdraw deletes all the job's Gangs.
func (m *Membership) Withdraw() []plan.Effect {
	if m.current() != nil {
		m.NextRound()
	}
	m.ticket.forgetTakeBacks()
	m.ticket.Sizes = nil
	m.ticket.Eviction.end()
	m.ticket.Preemption.end()
	return m.deleteAllBut(func(*v1alpha1.Gang) bool { return false })
}

// DeleteEarlier deletes the Gangs of earlier rounds. One that was evicted stands for the job's demand until its
// successor exists. Without it, the queue's entitlement would drop for a moment, and others could claim more.
func (m *Membership) DeleteEarlier() []plan.Effect {
	current := m.current()
	return m.deleteAllBut(func(g *v1alpha1.Gang) bool {
		return g == current || (current == nil && EvictedWhole(g.Status))
	})
}

func (m *Membership) deleteAllBut(kept func(*v1alpha1.Gang) bool) (effects []plan.Effect) {
	for _, g := range m.owned {
		if !kept(g) && g.DeletionTimestamp == nil {
			effects = append(effects, plan.Gangs.Delete(g))
		}
	}
	return effects
}

// BackOffEnd is zero unless the job has to wait before it asks again.
func (m *Membership) BackOffEnd() time.Time {
	if end := time.Unix(m.ticket.Until, 0); end.After(m.snapshot.Now) {
		return end
	}
	return time.Time{}
}

// Vacant reports whether a pod may be created for a seat. Those beyond the minimum wait
// until the stage is ungated, so that they cannot take the quota that the minimum needs.
func (m *Membership) Vacant(seat Seat) bool {
	set := m.Set(seat.Set)
	if set == nil || set.Deferred || !set.Wanted.Has(seat.Member) || len(set.Pods[seat.Member]) > 0 {
		return false
	}
	node := set.Seats[seat.Member]
	if node == "" || set.HasPlaceholder(seat.Member) || Unheeded(m.ticket.Refusals, m.roster.Status, node) {
		return false
	}
	return set.Ungated || set.Needed.Has(seat.Member)
}

// Enrol makes a new pod a gated member of the gang.
func (m *Membership) Enrol(pod *corev1.Pod, seat Seat) { enrol(pod, m.name(), seat) }

// Recalls reports whether the job must stop a pod for its gang's sake, at no cost to itself.
func (m *Membership) Recalls(pod *corev1.Pod) bool {
	name, _ := SeatOf(pod)
	return name != "" && (name != m.name() || Recalled(pod))
}

// Blocker is why some of the job's pods have no room or cannot start, if that is so.
func (m *Membership) Blocker() (blocker tracking.Blocker, blocked bool) {
	r := m.roster
	switch {
	case r == nil && m.ticket.Cause != "":
		message := "was taken back, and will queue again: " + m.ticket.Cause
		return tracking.Blocker{Reason: tracking.TakenBack, Message: message}, true
	case r == nil:
		return m.lingering()
	case r.Status.Message != "" && (OnHold(r.Status) || !r.AllSeated() || OnlySums(r.Gang)):
		blocker = tracking.Blocker{Reason: tracking.Reason(r.Status.Reason), Message: CauseOf(r.Status)}
		if m.ticket.Rejection != "" {
			blocker.Message += "; " + m.ticket.Rejection
		}
		return blocker, true
	case m.ticket.Rejection != "" && r.lacksPods():
		return tracking.Blocker{Reason: tracking.NodeRefused, Message: m.ticket.Rejection}, true
	default:
		return tracking.Blocker{}, false
	}
}
