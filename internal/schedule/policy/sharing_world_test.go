package policy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

// sharingWorld plays claims out under steady demand: no job ends, and an evicted one asks again.
type sharingWorld struct {
	*rand.Rand
	now    time.Time
	nodes  map[string]fit.Amounts
	queues []*scheduling.Queue
	jobs   []*job
	// stopping are the pods of victims, each of which goes at a random time.
	stopping  []Pod
	evictions int
}

// job has like pods, of which the first are its minimum.
type job struct {
	name, queue   string
	priority      int32
	shape         *fit.Shape
	minimum, size int
	evictable     bool
	queuedAt      time.Time
	placedAt      time.Time
	rank          int32
	// seats has each member's node.
	seats      map[int]string
	claim      *Claim
	evictedFor []string
	chain      int32
}

func newSharingWorld(seed uint64) *sharingWorld {
	w := &sharingWorld{Rand: rand.New(rand.NewPCG(seed, 1)), now: time.Unix(1_000_000, 0)}
	w.nodes = map[string]fit.Amounts{}
	for i := range 1 + w.IntN(4) {
		w.nodes[fmt.Sprint("n", i)] = fit.Amounts{"cpu": 4000 * (1 + w.Int64N(2)), gpu: 4 * w.Int64N(2), "pods": 110}
	}
	for i := range 2 + w.IntN(4) {
		w.queues = append(w.queues, w.newQueue(i))
	}
	return w
}

func (w *sharingWorld) cpus(most int64) corev1.ResourceList {
	return fit.Amounts{"cpu": 1000 * (1 + w.Int64N(most))}.List()
}

func (w *sharingWorld) newQueue(i int) *scheduling.Queue {
	evict := []string{"none", "reclaim", "preempt", "reclaim,preempt", "reclaim,preempt", "reclaim,preempt"}[w.IntN(6)]
	q := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("q", i)}}
	q.Annotations = map[string]string{queues.EvictAnnotation: evict}
	q.Spec = scheduling.QueueSpec{Weight: 1 + w.Int32N(2), Priority: w.Int32N(5) / 4, Reclaimable: new(w.IntN(10) > 0)}
	if i > 0 && w.IntN(3) == 0 {
		q.Spec.Parent = fmt.Sprint("q", w.IntN(i))
	}
	if w.IntN(2) == 0 {
		q.Spec.Deserved = w.cpus(8)
	}
	if w.IntN(8) == 0 {
		q.Spec.Deserved = fit.Amounts{gpu: 1 + w.Int64N(4)}.List()
	}
	if w.IntN(4) == 0 {
		q.Spec.Capability = w.cpus(16)
	}
	if w.IntN(8) == 0 {
		q.Spec.Guarantee.Resource = w.cpus(3)
	}
	return q
}

func (w *sharingWorld) submit() {
	needs := fit.Amounts{"cpu": 1000 * (1 + w.Int64N(4)), "pods": 1}
	if w.IntN(4) == 0 {
		needs[gpu] = 1 + w.Int64N(2)
	}
	j := &job{
		name:      fmt.Sprintf("j%02d", len(w.jobs)),
		queue:     fmt.Sprint("q", w.IntN(len(w.queues))),
		priority:  w.Int32N(3),
		shape:     fit.NewShape(&corev1.Pod{}, needs),
		minimum:   1 + w.IntN(3),
		evictable: w.IntN(10) > 0,
		queuedAt:  w.now,
		seats:     map[int]string{},
	}
	j.size = j.minimum + max(0, w.IntN(8)-5)
	w.jobs = append(w.jobs, j)
}

func (j *job) needs() fit.Amounts {
	return fit.Total([]fit.Demand{{Shape: j.shape, Count: j.minimum}})
}

func (j *job) gang() Gang {
	r := &Request{
		Key:           plan.Key{Name: j.name},
		UID:           types.UID(j.name),
		Job:           j.name,
		Queue:         j.queue,
		QueuedAt:      j.queuedAt,
		PlacedAt:      j.placedAt,
		Rank:          j.rank,
		Short:         len(j.seats) < j.size,
		Demand:        fit.Total([]fit.Demand{{Shape: j.shape, Count: j.size}}),
		Evictable:     j.evictable,
		EvictedFor:    j.evictedFor,
		Claim:         j.claim,
		EvictionChain: j.chain,
	}
	g := Gang{Request: r, Priority: j.priority}
	var required, surplus []int
	extras := Extras{Set: "w", Shape: j.shape}
	for member := range j.size {
		node, seated := j.seats[member]
		switch {
		case seated:
			g.Pods = append(g.Pods, Seat{Set: "w", Member: member, Pod: Pod{Shape: j.shape, Node: node}})
		case member < j.minimum:
			required = append(required, member)
		default:
			extras.Groups = append(extras.Groups, []int{member})
		}
		if member >= j.minimum {
			surplus = append(surplus, member)
		}
	}
	r.Required.Add("w", j.shape, required)
	if len(extras.Groups) > 0 {
		r.Extras = []Extras{extras}
	}
	if j.evictable && len(surplus) > 0 {
		r.Surplus = map[string]Surplus{"w": {Members: intset.Of(surplus...)}}
	}
	return g
}

func (w *sharingWorld) input() Input {
	in := Input{Now: w.now, Queues: queues.NewTree(w.queues), Foreign: w.stopping}
	for _, name := range slices.Sorted(maps.Keys(w.nodes)) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		node.Status.Allocatable = w.nodes[name].List()
		in.Nodes = append(in.Nodes, fit.NewNode(node))
	}
	for _, j := range w.jobs {
		in.Gangs = append(in.Gangs, j.gang())
	}
	return in
}

// store reports whether a decision has changed anything.
func (w *sharingWorld) store(d Decision) (changed bool) {
	for i, outcome := range d.Outcomes {
		j := w.jobs[i]
		changed = changed || len(outcome.Seats) > 0 || j.rank != outcome.NextRank || j.claim != outcome.Claim
		j.rank = outcome.NextRank
		j.claim = outcome.Claim
		if j.claim != nil && j.claim.ID == "" {
			j.claim.ID = fmt.Sprint(j.name, w.now.Unix())
		}
		if outcome.Placed {
			j.placedAt = w.now
		}
		for _, seat := range outcome.Seats {
			j.seats[seat.Member] = seat.Node
		}
	}
	for i, outcome := range d.Outcomes {
		if outcome.Evicts {
			changed = w.evictFor(w.jobs[i]) || changed
		}
	}
	return changed
}

func (w *sharingWorld) evictFor(claimant *job) (changed bool) {
	claim := claimant.claim
	for _, victim := range claim.Victims {
		j := w.job(victim.Job)
		if slices.Contains(j.evictedFor, claim.ID) {
			continue
		}
		changed = true
		w.evictions++
		j.evictedFor = append(j.evictedFor, claim.ID)
		for _, member := range slices.Sorted(maps.Keys(j.seats)) {
			if len(victim.Members) == 0 || victim.Members["w"].Has(member) {
				w.stopping = append(w.stopping, Pod{Shape: j.shape, Node: j.seats[member], Leaving: true})
				delete(j.seats, member)
			}
		}
		if len(victim.Members) == 0 {
			j.placedAt = time.Time{}
			j.chain = claimant.chain + 1
		}
	}
	return changed
}

func (w *sharingWorld) job(name string) *job {
	return w.jobs[slices.IndexFunc(w.jobs, func(j *job) bool { return j.name == name })]
}
