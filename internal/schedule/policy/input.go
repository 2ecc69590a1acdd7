package policy

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// Input is all that a decision depends on. Decide changes none of it.
type Input struct {
	Now   time.Time
	Nodes []*fit.Node
	// Catalog has the HyperNodes, and the namespaces and storage objects that pods refer to.
	Catalog plan.View
	// Foreign are the pods of no gang.
	Foreign []Pod
	// Nominated are pods for which the scheduler keeps room, from all pods of no higher priority.
	Nominated []Pod
	// Unscheduled are the other pods of no gang. They count only in quotas.
	Unscheduled []*corev1.Pod
	Queues      *queues.Tree
	// Quotas is by namespace.
	Quotas map[string][]*corev1.ResourceQuota
	Gangs  []Gang
}

// Pod is a pod on a node, or a seat that has no pod yet.
type Pod struct {
	Shape *fit.Shape
	Node  string
	// Leaving is set if the pod is stopping or about to, and its room will then be free.
	Leaving bool
	// Due is when such a pod should be gone, or should have been deleted. It is zero if that is unknown.
	Due time.Time
}

// Cause is why a gang has to wait. The zero Cause means that it need not.
type Cause struct {
	Reason  tracking.Reason
	Message string
}

func (c Cause) isSet() bool { return c.Reason != "" }

// Gang is a gang that has room, wants room, or both.
type Gang struct {
	*Request
	Priority int32
	// Pods are the room that it has.
	Pods []Seat
	// Classless are the devices of its seats that its pods do not show, since their class has gone.
	Classless fit.Amounts
	// NeverEvicts is set by a preemptionPolicy of Never.
	NeverEvicts bool
	// Superseded is set for an evicted gang whose job has queued again.
	Superseded bool
	// Obstacle is set if something other than room keeps the gang from being placed. With the reason
	// tracking.Quota, the gang still keeps its turn at the quotas of its namespace.
	Obstacle Cause
	// ObstacleOutdated is set if the quotas have changed since they refused the gang, so that it will soon know more.
	ObstacleOutdated bool
	Storage          Storage
	// Unwritable is set if writes to it have failed again and again, so that it is no good as a victim.
	// That holds also while it is due for another try, and counts as Stored.
	Unwritable bool
}

// Storage is how the latest writes of a gang's status went.
type Storage int

const (
	// Stored means that the gang has the seats that the input shows, and no others.
	Stored Storage = iota
	// Refused means that its status cannot be written. It goes last, so that room which it cannot take delays no one.
	Refused
	// InDoubt means that a placement may yet land unseen. All room that it could name is kept from others.
	InDoubt
)

// Request is what a gang wants. It follows from the gang alone, so decisions can share it.
type Request struct {
	Key plan.Key
	UID types.UID
	// Job is the name by which users know the gang.
	Job      string
	Queue    string
	QueuedAt time.Time
	// Duration is 0 if it is unknown.
	Duration time.Duration
	// PlacedAt is zero until the gang's minimum has been given room.
	PlacedAt time.Time
	// Rank is that of the gang's reservation in the previous decision, or 0.
	Rank int32
	// Creating is set while the gang has yet to create the pods of a stage.
	Creating bool
	// Demand is the room of all its members, seated or not. It is empty for a gang that is ending for good.
	Demand fit.Amounts
	// DemandOfPods is a group's Demand before it is raised to its sums.
	DemandOfPods fit.Amounts

	// OnlySums is set for a PodGroup whose pods have yet to come. It can be admitted, and never placed.
	OnlySums bool
	// HeldSums is the least that the gang counts as using. It may be empty although HoldsSums is set.
	HeldSums  fit.Amounts
	HoldsSums bool
	// Expected counts, by template, the pods that the sums of such a group stand for in a quota.
	Expected map[string]int

	// Ending is set for a gang that was taken back or deleted.
	Ending bool
	// Evictable is set if the gang may be evicted whole.
	Evictable bool
	// Surplus has, by set, the members that may be evicted while the gang runs on.
	Surplus map[string]Surplus
	// EvictedFor has the IDs of the claims that have taken room from the gang.
	EvictedFor []string
	// EvictionChain counts the evictions in a row that led to its latest, each for a victim of the one before.
	EvictionChain int32
	// TakeBacks counts the job's gangs that were taken back just before this one.
	TakeBacks int32
	// Claim is nil unless the gang has stored one.
	Claim *Claim
	// Ask is nil unless the gang has stored one.
	Ask *Ask
	// CannotAsk is set if the API server has dropped the one that was written.
	CannotAsk bool
	// ClaimsDevices is set if any of its pods names a ResourceClaim or a template of one.
	ClaimsDevices bool
	// Runs is set once all pods of its minimum have been ungated.
	Runs bool

	// Short is set if the gang is to be given seats. One that is being deleted only keeps those that it has.
	Short bool
	// Required are the members without a seat that the gang cannot do without.
	Required Batch
	Extras   []Extras
	// Templates has a pod of each set, as quotas see it. A set whose pods exist before their seats has none.
	Templates map[string]*corev1.Pod
	// ClaimUse is, by set, what quotas count for the device claims of one pod. UnmadeClaims is the same for all that
	// its gated pods still lack.
	ClaimUse     map[string]corev1.ResourceList
	UnmadeClaims corev1.ResourceList
	// Idle counts, by set, the seats whose pods do not exist, and so are in no quota's use.
	Idle  map[string]int
	Avoid []Avoided
	// Pools is nil unless each pod takes a whole node of a pool.
	Pools *Pools
	// Topology is nil unless some set has rules.
	Topology *Topology
}

// Topology is how close a gang's members are to be.
type Topology struct {
	// Rules is by set.
	Rules   map[string][]v1alpha1.TopologyRule
	Anchors []v1alpha1.Anchor
	// Domains are those that the gang has stored.
	Domains []v1alpha1.Domain
}

// Surplus is members of a set that are above the minimum.
type Surplus struct {
	Members intset.Set
	// Each run of so many members goes together.
	GroupSize int
}

// Claim is a waiting gang's right to room that others are to leave.
type Claim struct {
	// ID is empty for a claim that has not been stored yet.
	ID      string
	Seats   []Seat
	Victims []Victim
}

// Victim is a gang that is to be evicted.
type Victim struct {
	Key   plan.Key
	UID   types.UID
	Job   string
	Cause v1alpha1.EvictionCause
	// Members is by set, and empty if the gang goes whole.
	Members map[string]intset.Set
}

// Pools says how to name a shortage of whole nodes.
type Pools struct{ Label, Subject string }

// Batch is members that get seats together or not at all.
type Batch struct{ Demands []fit.Demand }

// Add adds members of a set, unless there are none.
func (b *Batch) Add(set string, shape *fit.Shape, members []int) {
	if len(members) > 0 {
		b.Demands = append(b.Demands, fit.Demand{Name: set, Shape: shape, Count: len(members), Members: members})
	}
}

// Extras are members of one set that are above the minimum and have no seat.
type Extras struct {
	Set   string
	Shape *fit.Shape
	// Each group gets seats together or not at all.
	Groups [][]int
	// With are members of other sets that get seats together with the one group.
	With Batch
}

// unseated returns all members that have no seat, as one batch.
func (r *Request) unseated() Batch {
	all := Batch{Demands: slices.Clone(r.Required.Demands)}
	for _, extras := range r.Extras {
		all.Add(extras.Set, extras.Shape, slices.Concat(extras.Groups...))
		all.Demands = append(all.Demands, extras.With.Demands...)
	}
	return all
}

func (r *Request) placed() bool { return !r.PlacedAt.IsZero() }

// Standing is what orders the gangs of a queue.
type Standing struct {
	Priority int32
	QueuedAt time.Time
	Key      plan.Key
}

// Compare puts the higher priority first, and then the older gang.
func (s Standing) Compare(other Standing) int {
	if s.Priority != other.Priority {
		return cmp.Compare(other.Priority, s.Priority)
	}
	if order := s.QueuedAt.Compare(other.QueuedAt); order != 0 {
		return order
	}
	if s.Key.Namespace != other.Key.Namespace {
		return cmp.Compare(s.Key.Namespace, other.Key.Namespace)
	}
	return cmp.Compare(s.Key.Name, other.Key.Name)
}
