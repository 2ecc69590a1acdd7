package admission

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// awaitsPods reports whether a gang wants nothing more until its pods have come.
func awaitsPods(g *v1alpha1.Gang) bool { return gang.OnlySums(g) && g.Status.AdmittedAt != nil }

// addSums is for the gang of a PodGroup, whose request is otherwise complete.
func addSums(r *policy.Request, roster *gang.Roster) {
	g := roster.Gang
	sums := gang.SumsOf(g)
	r.OnlySums = gang.OnlySums(g)
	r.HeldSums = roster.HeldSums()
	r.HoldsSums = g.Status.HoldsSums
	raiseToSums(r, g)
	// The pods of its sets exist, so quotas count them already.
	r.Templates = nil
	r.Idle = nil
	if r.OnlySums && roster.Open() && len(sums) > 0 {
		expectPods(r, g, sums)
	}
	spareSums(r, roster)
}

// withoutSums returns a copy of a group's request that asks for its pods alone.
func withoutSums(whole *policy.Request) *policy.Request {
	r := new(*whole)
	r.Demand = r.DemandOfPods
	r.Required.Demands = slices.DeleteFunc(slices.Clone(r.Required.Demands), fit.Demand.Floats)
	if r.Claim != nil {
		r.Claim = new(*r.Claim)
		floats := func(seat policy.Seat) bool { return seat.Shape.Floats() }
		r.Claim.Seats = slices.DeleteFunc(slices.Clone(r.Claim.Seats), floats)
	}
	return r
}

// raiseToSums adds what a group's sums are beyond its pods.
func raiseToSums(r *policy.Request, g *v1alpha1.Gang) {
	sums := gang.SumsOf(g)
	if r.Demand != nil {
		r.DemandOfPods = r.Demand
		r.Demand = fit.Max(r.Demand, sums)
	}
	if r.Short && g.Status.PlacedAt == nil {
		r.Required.AddSums(sums)
		claimSums(r)
	}
}

// claimSums gives a claim the floating seat, which is stored in no set.
func claimSums(r *policy.Request) {
	for _, demand := range r.Required.Demands {
		if r.Claim != nil && demand.Floats() {
			seat := policy.Seat{Set: policy.Sums, Pod: policy.Pod{Shape: demand.Shape, Node: fit.Nowhere}}
			r.Claim.Seats = append(r.Claim.Seats, seat)
		}
	}
}

// expectPods shows the sums to quotas as the pods of the minimum, of which the first has what does not divide.
func expectPods(r *policy.Request, g *v1alpha1.Gang, sums fit.Amounts) {
	const first, others = "first", "others"
	count := max(1, int(g.Spec.Group.MinMember))
	each := fit.Amounts{}
	for name, amount := range sums {
		each[name] = amount / int64(count)
	}
	rest := maps.Clone(sums)
	rest.Add(each, 1-count)
	r.Templates = map[string]*corev1.Pod{first: podNeeding(g, rest), others: podNeeding(g, each)}
	r.Expected = map[string]int{first: 1, others: count - 1}
	if g.Status.HoldsSums {
		r.Idle = r.Expected
		r.Creating = true
	}
}

func podNeeding(g *v1alpha1.Gang, needs fit.Amounts) *corev1.Pod {
	container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: needs.List()}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace},
		Spec: corev1.PodSpec{
			Containers:        []corev1.Container{container},
			PriorityClassName: g.Spec.PriorityClassName,
		},
	}
}

// spareSums takes out of the surplus what the gang needs to cover its sums. It would keep that room without the
// pods, so to evict them would gain nothing.
func spareSums(r *policy.Request, roster *gang.Roster) {
	if len(r.HeldSums) == 0 || len(r.Surplus) == 0 {
		return
	}
	slack := roster.Seated()
	slack.Add(r.HeldSums, -1)
	for _, name := range slices.Sorted(maps.Keys(r.Surplus)) {
		set := roster.Set(name)
		size := set.SeatSize()
		maps.DeleteFunc(size, func(resource corev1.ResourceName, _ int64) bool { return r.HeldSums[resource] == 0 })
		surplus := r.Surplus[name]
		unseated := func(member int) bool { return set.Seats[member] == "" }
		seated := slices.DeleteFunc(slices.Collect(surplus.Members.All()), unseated)
		var members []int
		for _, group := range slices.Backward(inGroups(seated, max(1, surplus.GroupSize))) {
			needs := fit.Amounts{}
			needs.Add(size, len(group))
			if slack.Covers(needs) {
				slack.Add(needs, -1)
				members = append(members, group...)
			}
		}
		surplus.Members = intset.Of(members...)
		r.Surplus[name] = surplus
	}
}

// storeSums edits the status of a PodGroup's gang.
func storeSums(status *v1alpha1.GangStatus, outcome policy.Outcome, now time.Time) {
	if !outcome.Placed && outcome.Sums == policy.SumsUnchanged {
		return
	}
	status.HoldsSums = outcome.Placed || outcome.Sums == policy.SumsGranted
	if status.AdmittedAt == nil {
		status.AdmittedAt = new(metav1.NewTime(now.Truncate(time.Second)))
	}
}
