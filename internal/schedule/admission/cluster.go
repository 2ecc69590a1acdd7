package admission

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
)

// cluster is the working state of one decision of admission.
type cluster struct {
	view      plan.View
	now       time.Time
	occupants []occupant
	room      *fit.Room
	capacity  fit.Amounts
	queues    map[string]*queue
	// short are the gangs that lack a seat, by priority and then by age.
	all, short []*entry
	// reservation is nil until a waiting gang has earned one.
	reservation *reservation
	// quotaHolders has, by namespace, the gang that others must not pass for quota.
	quotaHolders map[string]*entry
	quotas       map[string][]*corev1.ResourceQuota
	// Many gangs are alike. shortfalls holds until the next seat is given, and everFits for the whole decision.
	shortfalls map[trial]string
	everFits   map[string]bool
}

// trial is an attempt to place demands of some likeness, beside the reservation or regardless of it.
type trial struct {
	likeness string
	limited  bool
}

// entry is a gang.
type entry struct {
	*gang.Roster
	queue    *queue
	priority int32
}

// occupant is without a gang if it is a foreign pod.
type occupant struct {
	fit.Occupant
	gang *entry
}

func survey(s plan.Snapshot) *cluster {
	nodes := plan.Nodes.All(s.View)
	c := &cluster{
		view:         s.View,
		now:          s.Now,
		room:         fit.New(s.View, nodes, nil),
		queues:       map[string]*queue{},
		quotaHolders: map[string]*entry{},
		quotas:       map[string][]*corev1.ResourceQuota{},
		shortfalls:   map[trial]string{},
		everFits:     map[string]bool{},
	}
	for _, quota := range plan.Quotas.All(s.View) {
		c.quotas[quota.Namespace] = append(c.quotas[quota.Namespace], quota)
	}
	c.capacity = c.room.Capacity()
	byKey := map[plan.Key]*entry{}
	for _, g := range plan.Gangs.All(s.View) {
		e := &entry{Roster: gang.RosterOf(s.View, g), queue: c.queue(g.Spec.Queue)}
		if class := plan.PriorityClasses.Get(s.View, plan.Key{Name: g.Spec.PriorityClassName}); class != nil {
			e.priority = class.Value
		}
		c.all = append(c.all, e)
		byKey[plan.KeyOf(g)] = e
		c.countIdleSeats(e)
	}
	for _, node := range nodes {
		for _, pod := range podsByNode.Find(s.View, node.Name) {
			name, _ := gang.SeatOf(pod)
			o := occupant{
				Occupant: fit.Occupant{Pod: pod, Node: node.Name, Needs: fit.NeedsOf(pod)},
				gang:     byKey[plan.Key{Namespace: pod.Namespace, Name: name}],
			}
			c.room.Add(o.Occupant)
			c.count(o)
		}
	}
	for _, g := range shortGangs.Find(s.View, short) {
		c.short = append(c.short, byKey[plan.KeyOf(g)])
	}
	slices.SortFunc(
		c.short,
		func(a, b *entry) int { return StandingOf(a.Gang, a.priority).Compare(StandingOf(b.Gang, b.priority)) },
	)
	return c
}

func (e *entry) compareAge(other *entry) int {
	return e.Gang.Spec.QueuedAt.Compare(other.Gang.Spec.QueuedAt.Time)
}

func (c *cluster) countIdleSeats(e *entry) {
	for _, set := range e.Sets {
		if len(set.Seats) == 0 {
			continue
		}
		shape := set.Shape()
		size := set.SeatSize()
		for _, member := range slices.Sorted(maps.Keys(set.Seats)) {
			// The pods of a node that is gone are not surveyed, and their seats still count for the queue.
			if !set.Occupied(member) || plan.Nodes.Get(c.view, plan.Key{Name: set.Seats[member]}) == nil {
				o := occupant{Occupant: fit.Occupant{Pod: shape, Node: set.Seats[member], Needs: size}, gang: e}
				c.room.Add(o.Occupant)
				c.count(o)
			}
		}
	}
}

// count notes an occupant that the room already has.
func (c *cluster) count(o occupant) {
	c.occupants = append(c.occupants, o)
	if o.gang != nil {
		o.gang.queue.used.Add(o.Needs, 1)
	}
}

// request is members of one gang that are to get seats together.
type request struct {
	*entry
	sets    []*gang.Set
	members [][]int
	demands []fit.Demand
}

func (r *request) add(set *gang.Set, members []int) {
	if len(members) > 0 {
		r.sets = append(r.sets, set)
		r.members = append(r.members, members)
		r.demands = append(
			r.demands,
			fit.Demand{Name: set.Name, Pod: set.Shape(), Needs: set.SeatSize(), Count: len(members)},
		)
	}
}

func (e *entry) required() request {
	r := request{entry: e}
	for _, set := range e.Sets {
		r.add(set, set.Unseated(set.Needed))
	}
	return r
}

// cause is why a request has to wait. The zero cause means that it need not.
type cause struct{ reason, message string }

func (e *entry) explain(why cause) {
	e.Status.Reason = why.reason
	e.Status.Message = why.message
}

// seat gives a request its seats, if the nodes have the room.
func (c *cluster) seat(r request, limits fit.Limits) cause {
	var nodes [][]string
	t := trial{likeness: c.room.Likeness(r.demands, limits), limited: limits.Later != nil || limits.Barred != nil}
	if t.likeness == "" || c.shortfalls[t] == "" {
		nodes, c.shortfalls[t] = c.room.Place(r.demands, limits)
	}
	if c.shortfalls[t] != "" {
		return cause{reason: "NoRoom", message: c.shortfalls[t]}
	}
	clear(c.shortfalls)
	for i, set := range r.sets {
		demand := r.demands[i]
		set.Requests = demand.Needs.List()
		for j, member := range r.members[i] {
			set.Seats[member] = nodes[i][j]
			c.count(
				occupant{
					Occupant: fit.Occupant{Pod: demand.Pod, Node: nodes[i][j], Needs: demand.Needs},
					gang:     r.entry,
				},
			)
		}
	}
	if r.Status.PlacedAt == nil {
		now := metav1.NewTime(c.now.Truncate(time.Second))
		r.Status = v1alpha1.GangStatus{State: v1alpha1.GangStarting, PlacedAt: &now, IncompleteSince: &now}
	}
	return cause{}
}
