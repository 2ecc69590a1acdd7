package gang

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// Ticket is what a job keeps of its gangs in its ledger. It must be stored before the effects of its Membership run.
type Ticket struct {
	// Round names the job's current Gang. The pods of earlier rounds are to be stopped.
	Round int `json:"round,omitempty"`
	// TakeBacks counts those since the gang last ran. Until is the end of their back-off, in Unix seconds.
	TakeBacks int    `json:"takeBacks,omitempty"`
	Until     int64  `json:"until,omitempty"`
	Cause     string `json:"cause,omitempty"`
	// Sizes has the seat sizes of the gang that was taken back, by pod set.
	Sizes map[string]corev1.ResourceList `json:"sizes,omitempty"`
}

var byController = plan.Gangs.IndexBy(func(g *v1alpha1.Gang) []string {
	if ref := metav1.GetControllerOfNoCopy(g); ref != nil {
		return []string{string(ref.UID)}
	}
	return nil
})

// Watches are what a kind needs for a Membership.
func Watches(owner tracking.Owner) []plan.Watch {
	return []plan.Watch{
		plan.Gangs.Watch(func(_ plan.View, g *v1alpha1.Gang) []plan.Key { return owner.KeysFor(g) }, byController),
		// A gated pod that its job has let go is in the way of the next until it is gone.
		plan.Pods.Watch(func(view plan.View, pod *corev1.Pod) []plan.Key {
			if !tracking.Gated(pod) || metav1.GetControllerOfNoCopy(pod) != nil {
				return nil
			}
			name, _ := SeatOf(pod)
			if g := plan.Gangs.Get(view, plan.Key{Namespace: pod.Namespace, Name: name}); g != nil {
				return owner.KeysFor(g)
			}
			return nil
		}, LivePods),
	}
}

// Membership is a job's side of its gang, for one decision.
type Membership struct {
	// TakenBack is the Gang that this decision has found taken back, if any.
	TakenBack *v1alpha1.Gang

	snapshot plan.Snapshot
	job      metav1.Object
	ticket   *Ticket
	owned    []*v1alpha1.Gang
	// roster is nil unless the current round's Gang exists and is not being deleted.
	roster *Roster
}

// Join finds a job's gang, and brings its ticket up to date.
func Join(s plan.Snapshot, job metav1.Object, ticket *Ticket) *Membership {
	m := &Membership{snapshot: s, job: job, ticket: ticket, owned: byController.Find(s.View, string(job.GetUID()))}
	for _, g := range m.owned {
		// A rebuilt ledger has lost count.
		round, _ := strconv.Atoi(g.Name[strings.LastIndex(g.Name, "-")+1:])
		ticket.Round = max(ticket.Round, round)
	}
	switch g := m.current(); {
	case g == nil, g.DeletionTimestamp != nil:
	case g.Status.State == v1alpha1.GangTakenBack:
		wait := min(10*time.Second<<min(ticket.TakeBacks, 6), 10*time.Minute)
		m.TakenBack = g
		*ticket = Ticket{
			Round:     ticket.Round + 1,
			TakeBacks: ticket.TakeBacks + 1,
			Until:     s.Now.Add(wait).Unix(),
			Cause:     g.Status.Message,
			Sizes:     map[string]corev1.ResourceList{},
		}
		for _, set := range g.Status.PodSets {
			ticket.Sizes[set.Name] = set.Requests
		}
	default:
		m.roster = RosterOf(s.View, g)
		if ticket.TakeBacks > 0 && m.roster.Bound() {
			*ticket = Ticket{Round: ticket.Round, Sizes: ticket.Sizes}
		}
	}
	return m
}

func (m *Membership) name() string {
	const longestPrefix = 48
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(m.job.GetUID()))
	prefix := m.job.GetName()
	return fmt.Sprintf(
		"%s-%08x-%d",
		strings.TrimRight(prefix[:min(len(prefix), longestPrefix)], "."),
		hash.Sum32(),
		m.ticket.Round,
	)
}

func (m *Membership) current() *v1alpha1.Gang {
	name := m.name()
	if i := slices.IndexFunc(m.owned, func(g *v1alpha1.Gang) bool { return g.Name == name }); i >= 0 {
		return m.owned[i]
	}
	return nil
}

// Set returns a pod set of the current Gang, or nil.
func (m *Membership) Set(name string) *Set {
	if m.roster == nil {
		return nil
	}
	return m.roster.Set(name)
}

// Absent reports whether the current round has no Gang yet.
func (m *Membership) Absent() bool { return m.current() == nil }

// NextRound gives up the gang's room and all its pods.
func (m *Membership) NextRound() {
	m.ticket.Round++
	m.roster = nil
}

// Withdraw deletes all the job's Gangs.
func (m *Membership) Withdraw() []plan.Effect {
	if m.current() != nil {
		m.NextRound()
	}
	*m.ticket = Ticket{Round: m.ticket.Round}
	return m.DeleteEarlier()
}

// DeleteEarlier deletes the Gangs of earlier rounds.
func (m *Membership) DeleteEarlier() (effects []plan.Effect) {
	current := m.current()
	for _, g := range m.owned {
		if g != current && g.DeletionTimestamp == nil {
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

// Request brings the job's Gang to what the job wants.
func (m *Membership) Request(owner tracking.Owner, spec v1alpha1.GangSpec) []plan.Effect {
	spec.QueuedAt = m.job.GetCreationTimestamp()
	for i, set := range spec.PodSets {
		spec.PodSets[i].Requests = m.ticket.Sizes[set.Name]
		spec.Size += int32(Members(set.Members).Len())
		spec.Minimum += int32(Members(set.Required).Len())
	}
	effects := m.DeleteEarlier()
	switch {
	case m.current() == nil && m.BackOffEnd().IsZero():
		return append(effects, plan.Gangs.Create(&v1alpha1.Gang{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: m.job.GetNamespace(), Name: m.name(), Finalizers: []string{tracking.Finalizer},
			Annotations:     map[string]string{leaderAnnotation: m.snapshot.Leader},
			OwnerReferences: []metav1.OwnerReference{owner.Reference(m.job)},
		}}))
	case m.roster != nil && !equality.Semantic.DeepEqual(spec, m.roster.Gang.Spec):
		edited := *m.roster.Gang
		edited.Spec = spec
		return append(effects, plan.Gangs.Update(&edited))
	}
	return effects
}

// PodSet describes members that are like a sample, which it changes.
func PodSet(name string, sample *corev1.Pod, members, required intset.Set) v1alpha1.PodSet {
	enrol(sample, "", Seat{})
	return v1alpha1.PodSet{
		Name:     name,
		Template: fit.TemplateOf(sample),
		Members:  members.String(),
		Required: required.String(),
	}
}

// Seconds converts an expected duration.
func Seconds(seconds float64) int32 { return int32(min(math.Ceil(seconds), math.MaxInt32)) }

// Vacant reports whether a pod may be created for a seat. Those beyond the minimum wait
// for the release, so that they cannot take the quota that the minimum needs.
func (m *Membership) Vacant(seat Seat) bool {
	set := m.Set(seat.Set)
	return set != nil && set.Seats[seat.Member] != "" && set.Wanted.Has(seat.Member) &&
		len(set.Pods[seat.Member]) == 0 &&
		!set.Deferred &&
		(set.Released || set.Needed.Has(seat.Member))
}

// Enrol makes a new pod a gated member of the gang.
func (m *Membership) Enrol(pod *corev1.Pod, seat Seat) { enrol(pod, m.name(), seat) }

// Recalls reports whether the job must stop a pod for its gang's sake, at no cost to itself.
func (m *Membership) Recalls(pod *corev1.Pod) bool {
	name, _ := SeatOf(pod)
	return name != "" && (name != m.name() || Recalled(pod))
}

// Blocker is why some of the job's pods have no room, if that is so.
func (m *Membership) Blocker() (tracking.Blocker, bool) {
	switch {
	case m.roster != nil && m.roster.Status.Message != "" && !m.roster.AllSeated():
		return tracking.Blocker{Reason: tracking.Reason(m.roster.Status.Reason), Message: m.roster.Status.Message}, true
	case m.roster == nil && m.ticket.Cause != "":
		return tracking.Blocker{
			Reason:  "TakenBack",
			Message: "was taken back, and will queue again: " + m.ticket.Cause,
		}, true
	default:
		return tracking.Blocker{}, false
	}
}
