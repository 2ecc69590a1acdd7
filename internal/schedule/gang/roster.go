package gang

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// MaxSize keeps a Gang, and the ledger of its job, within what the API server stores.
const MaxSize = 10_000

// QueueLabel names the queue of a batch/v1 Job or a LoadTest.
const QueueLabel = "muster.dev/queue"

// The reasons for which a gang is taken back.
const (
	NotCreated = "NotCreated"
	NotBound   = "NotBound"
	SeatLost   = "SeatLost"
)

// LivePods files live pods under the key of their Gang.
var LivePods = plan.Pods.IndexBy(func(pod *corev1.Pod) []string {
	if key := KeyOf(pod); key.Name != "" && Live(pod) {
		return []string{key.String()}
	}
	return nil
})

// Roster is a Gang with its lists parsed and its pods found. Its caller may change all but Gang.
type Roster struct {
	Gang *v1alpha1.Gang
	// Status is without the pod sets, which are in Sets.
	Status v1alpha1.GangStatus
	Sets   []*Set
	byName map[string]*Set
}

// Parse returns a roster without pods.
func Parse(g *v1alpha1.Gang) *Roster {
	r := &Roster{Gang: g, Status: g.Status, byName: map[string]*Set{}}
	r.Status.PodSets = nil
	for i := range g.Spec.PodSets {
		set := newSet(g.Namespace, &g.Spec.PodSets[i])
		r.Sets = append(r.Sets, set)
		r.byName[set.Name] = set
	}
	for _, status := range g.Status.PodSets {
		if set := r.Set(status.Name); set != nil {
			set.readStatus(status)
		}
	}
	return r
}

// RosterOf reads a Gang and finds its pods.
func RosterOf(view plan.View, g *v1alpha1.Gang) *Roster {
	r := Parse(g)
	for _, pod := range LivePods.Find(view, plan.KeyOf(g).String()) {
		_, seat := SeatOf(pod)
		if set := r.Set(seat.Set); set != nil && Belongs(pod, g) {
			set.addPod(pod, seat.Member)
		}
	}
	if g.Spec.Group != nil {
		r.findGatedGuests(view)
	}
	r.findPlaceholders(view)
	return r
}

// Belongs tells a gang's pods from copies of them, and from those that their job has let go.
// A gated pod without an owner still belongs, because a pin may be on its way to it.
func Belongs(pod *corev1.Pod, g *v1alpha1.Gang) bool {
	if g.Spec.Group != nil {
		return names(g, pod)
	}
	own := JobOf(pod)
	job := metav1.GetControllerOfNoCopy(g)
	return job == nil || (own == "" && tracking.Gated(pod)) || own == job.UID
}

// Set returns the pod set of a name, or nil.
func (r *Roster) Set(name string) *Set { return r.byName[name] }

// Edited returns the Gang with the status that the roster now has.
func (r *Roster) Edited() *v1alpha1.Gang {
	g := *r.Gang
	g.Status = r.Status
	if r.Status.PlacedAt != nil {
		for _, set := range r.Sets {
			g.Status.PodSets = append(g.Status.PodSets, set.status())
		}
	}
	return &g
}

// Allocated is the room that the gang has, on nodes or as sums.
func (r *Roster) Allocated() fit.Amounts { return fit.Max(r.Seated(), r.HeldSums()) }

// HeldSums is empty unless the gang is that of a PodGroup, and holds its sums.
func (r *Roster) HeldSums() fit.Amounts {
	if !r.Status.HoldsSums || !r.Open() {
		return nil
	}
	return SumsOf(r.Gang)
}

// SumsOf is empty unless a Gang is that of a PodGroup.
func SumsOf(g *v1alpha1.Gang) fit.Amounts {
	if g.Spec.Group == nil {
		return nil
	}
	return fit.AmountsOf(g.Spec.Group.Sums).Beyond(nil)
}

// Seated is the room of all the gang's seats, and of its pods that have none.
func (r *Roster) Seated() fit.Amounts {
	total := fit.AmountsOf(r.Status.Unseated)
	for _, set := range r.Sets {
		total.Add(fit.AmountsOf(set.Requests), len(set.Seats))
	}
	return total
}

// Open reports whether the gang may still be given room.
func (r *Roster) Open() bool {
	return r.Gang.DeletionTimestamp == nil && r.Status.State != v1alpha1.GangTakenBack
}

// Bound reports whether the gang has got past its start: it runs, and no required member has a pod without a node.
func (r *Roster) Bound() bool {
	for _, set := range r.Sets {
		for member := range set.Needed.All() {
			if slices.ContainsFunc(set.Pods[member], func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }) {
				return false
			}
		}
	}
	return r.Status.State == v1alpha1.GangRunning
}

// AllSeated reports whether no member waits for room.
func (r *Roster) AllSeated() bool {
	return !slices.ContainsFunc(r.Sets, func(s *Set) bool { return len(s.Unseated(s.Wanted)) > 0 })
}

// HasGatedStage reports whether a placed gang has a stage whose turn has come, and that is not ungated yet.
func (r *Roster) HasGatedStage() bool {
	return r.Status.PlacedAt != nil && slices.ContainsFunc(r.Sets, (*Set).AwaitsUngating)
}

// Creating reports whether a placed gang has yet to create the required pods of a stage.
func (r *Roster) Creating() bool {
	lacksPods := func(s *Set) bool { return s.AwaitsUngating() && s.Created() < s.Needed.Len() }
	return r.Status.PlacedAt != nil && slices.ContainsFunc(r.Sets, lacksPods)
}

// OnHold reports whether a placed gang's status says that pods which have room cannot start yet.
// Admission leaves such a cause to the gang controller.
func OnHold(status v1alpha1.GangStatus) bool {
	reason := tracking.Reason(status.Reason)
	holds := reason == tracking.ForeignGate || reason == tracking.Provisioning || reason == tracking.Refused
	return holds && status.PlacedAt != nil
}

// Members parses a list of a Gang.
func Members(list string) intset.Set {
	members, _ := intset.Parse(list)
	// A batch/v1 Job's members can be numbered up to its parallelism, and beyond while pods terminate.
	return members.Below(4 * MaxSize)
}
