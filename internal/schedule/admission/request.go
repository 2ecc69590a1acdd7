package admission

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/policy"
)

// avoidFor is how long a gang prefers other nodes to one that has refused its pod.
const avoidFor = time.Hour

// parsedGang is what follows from one version of a Gang alone. Decisions share it.
type parsedGang struct {
	*v1alpha1.Gang
	// podsKey is where gang.LivePods files its pods.
	podsKey string
	short   bool
	// request holds if the gang has no pods, or if they make no difference, which dependsOnPods tells.
	// Under a quota they always do.
	request       *policy.Request
	dependsOnPods bool
	// dependsOnGuests is set if its gated guests can differ from their templates in what decides where they fit.
	dependsOnGuests bool
	obstacle        policy.Cause
	// seats has all of them as if none had its pod, and seatIndex their places in that list.
	seats     []policy.Seat
	seatIndex map[gang.Seat]int
	// claimingSets is empty unless its size depends on device claims.
	claimingSets []fit.Demand
}

func parseGang(g *v1alpha1.Gang) *parsedGang {
	roster := gang.Parse(g)
	p := &parsedGang{Gang: g, podsKey: plan.KeyOf(g).String(), short: isShort(g), request: requestOf(roster)}
	p.dependsOnPods = p.short || roster.HasGatedStage()
	p.dependsOnGuests = g.Spec.Group != nil &&
		(g.Status.PlacedAt != nil || slices.ContainsFunc(roster.Sets, isParticular))
	p.claimingSets = claimingSets(roster)
	p.obstacle = topologyErrorOf(roster)
	if g.Status.PlacedAt == nil {
		p.obstacle = cmp.Or(p.obstacle, refusalOf(roster))
		return p
	}
	p.seatIndex = map[gang.Seat]int{}
	for _, set := range roster.Sets {
		shape := fit.NewShape(set.Shape(), set.SeatSize())
		evicted := beingEvicted(g.Status, set.Name)
		for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
			p.seatIndex[gang.Seat{Set: set.Name, Member: member}] = len(p.seats)
			leaving := p.request.Ending || evicted.Has(member)
			pod := policy.Pod{Shape: shape, Node: set.Seats[member], Leaving: leaving, Due: p.evictedAt()}
			p.seats = append(p.seats, policy.Seat{Set: set.Name, Member: member, Pod: pod})
		}
	}
	return p
}

func isParticular(set *gang.Set) bool {
	return len(set.Template.Spec.Volumes) > 0 || fit.SelectsPods(&set.Template.Spec)
}

// leavesPodsBe reports whether the Gang is ending, and its pods are not stopped for that.
func (g *parsedGang) leavesPodsBe() bool {
	return g.Spec.Group != nil && g.request.Ending && g.Status.State != v1alpha1.GangTakenBack
}

// evictedAt is the time of the latest eviction, or zero.
func (g *parsedGang) evictedAt() (at time.Time) {
	for _, eviction := range g.Status.Evictions {
		at = eviction.At.Time
	}
	return at
}

// refusalOf is the cause of a gang whose pods the API server would not create now.
func refusalOf(r *gang.Roster) (cause policy.Cause) {
	for _, set := range r.Sets {
		if set.Refusal == "" || set.Wanted.Len() == 0 {
			continue
		}
		cause = policy.Cause{Reason: tracking.Quota, Message: "the API server refuses its pods: " + set.Refusal}
		if !gang.FullQuota(set.Refusal) {
			cause.Reason = tracking.Refused
			return cause
		}
	}
	return cause
}

func requestOf(roster *gang.Roster) *policy.Request {
	g := roster.Gang
	r := &policy.Request{
		Key:           plan.KeyOf(g),
		UID:           g.UID,
		TakeBacks:     g.Spec.TakeBacks,
		Job:           g.Name,
		EvictionChain: g.Spec.EvictionChain,
		Ending:        !roster.Open(),
		Claim:         claimOf(roster),
		Ask:           askOf(g.Status.NodeRequest),
		CannotAsk:     lostItsRequest(g.Status),
		ClaimsDevices: gang.ClaimsDevices(g),
		Runs:          g.Status.State == v1alpha1.GangRunning,
		Queue:         g.Spec.Queue,
		QueuedAt:      g.Spec.QueuedAt.Time,
		Duration:      time.Duration(g.Spec.ExpectedSeconds) * time.Second,
		Rank:          rankOf(g.Status),
		Topology:      topologyOf(g),
		Creating:      roster.Open() && roster.Creating(),
		Short:         roster.Open() && !awaitsPods(g) && (g.Status.PlacedAt == nil || !roster.AllSeated()),
	}
	for _, owner := range g.OwnerReferences {
		r.Job = owner.Name
	}
	if g.Status.PlacedAt != nil {
		r.PlacedAt = g.Status.PlacedAt.Time
	}
	if r.Short {
		addWants(r, roster)
	}
	if roster.Open() {
		addQuotaUse(r, roster)
		addEvictable(r, roster)
	}
	if g.DeletionTimestamp == nil && (roster.Open() || gang.EvictedWhole(g.Status)) {
		r.Demand = demandOf(roster)
	}
	for _, eviction := range g.Status.Evictions {
		r.EvictedFor = append(r.EvictedFor, eviction.ClaimID)
	}
	if g.Spec.Group != nil {
		tieSubgroups(r, roster)
		addSums(r, roster)
	}
	return r
}

func demandOf(roster *gang.Roster) fit.Amounts {
	demand := fit.Amounts{}
	for _, set := range roster.Sets {
		demand.Add(set.SeatSize(), set.Wanted.Len())
	}
	return demand
}

func addEvictable(r *policy.Request, roster *gang.Roster) {
	r.Evictable = true
	for _, set := range roster.Sets {
		r.Evictable = r.Evictable && set.Evictable
		if !set.Evictable || set.Wanted.Len() == set.Wanted.Common(set.Needed) || sharesSubgroup(roster, set) {
			continue
		}
		if r.Surplus == nil {
			r.Surplus = map[string]policy.Surplus{}
		}
		members := slices.DeleteFunc(slices.Collect(set.Wanted.All()), set.Needed.Has)
		r.Surplus[set.Name] = policy.Surplus{Members: intset.Of(members...), GroupSize: int(set.GroupSize)}
	}
}

// rankOf knows that an earlier release had one reservation, and no ranks.
func rankOf(status v1alpha1.GangStatus) int32 {
	if !status.Reserved {
		return 0
	}
	return max(1, status.ReservedRank)
}

func addWants(r *policy.Request, roster *gang.Roster) {
	spec := roster.Gang.Spec
	if spec.Pools != nil {
		r.Pools = &policy.Pools{Label: spec.Pools.Label, Subject: spec.Pools.Subject}
	}
	for _, refusal := range spec.Refusals {
		avoided := policy.Avoided{Node: refusal.Node, Until: refusal.At.Add(avoidFor), Broken: refusal.Broken}
		r.Avoid = append(r.Avoid, avoided)
	}
	for _, set := range roster.Sets {
		addUnseated(r, set)
	}
}

func addQuotaUse(r *policy.Request, roster *gang.Roster) {
	r.Templates = map[string]*corev1.Pod{}
	r.Idle = map[string]int{}
	for _, set := range roster.Sets {
		r.Templates[set.Name] = set.TemplatePod()
		for member := range set.Seats {
			if len(set.Pods[member]) == 0 && set.Wanted.Has(member) {
				r.Idle[set.Name]++
			}
		}
	}
}

func addUnseated(r *policy.Request, set *gang.Set) {
	size := set.SeatSize()
	usual := fit.NewShape(set.Shape(), size)
	usual.Deferred = set.Deferred
	var required, extras []int
	for _, member := range set.Unseated(set.Wanted) {
		if !set.Needed.Has(member) {
			extras = append(extras, member)
		} else if pod := set.OddPod(member); pod != nil {
			r.Required.Add(set.Name, fit.NewShape(pod, size), []int{member})
		} else {
			required = append(required, member)
		}
	}
	r.Required.Add(set.Name, usual, required)
	var usualGroups [][]int
	for _, group := range inGroups(extras, max(1, int(set.GroupSize))) {
		odd := slices.IndexFunc(group, func(member int) bool { return set.OddPod(member) != nil })
		if odd < 0 {
			usualGroups = append(usualGroups, group)
			continue
		}
		shape := fit.NewShape(set.OddPod(group[odd]), size)
		r.Extras = append(r.Extras, policy.Extras{Set: set.Name, Shape: shape, Groups: [][]int{group}})
	}
	if len(usualGroups) > 0 {
		r.Extras = append(r.Extras, policy.Extras{Set: set.Name, Shape: usual, Groups: usualGroups})
	}
}

func inGroups(members []int, size int) (groups [][]int) {
	start := 0
	for i, member := range members {
		if i+1 == len(members) || member/size != members[i+1]/size {
			groups = append(groups, members[start:i+1])
			start = i + 1
		}
	}
	return groups
}
