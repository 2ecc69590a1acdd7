package policy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/queues"
)

const gpu = "example.com/gpu"

// world plays decisions out in virtual time. Its gangs have like pods, and keep to their estimates.
type world struct {
	*rand.Rand
	now    time.Time
	nodes  map[string]fit.Amounts
	queues map[string]*scheduling.Queue
	gangs  []*testGang
	made   int
	// ranked is set if queues and gangs differ in priority.
	ranked bool
}

type testGang struct {
	Gang
	shape *fit.Shape
	size  int
	takes time.Duration
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_000_000, 0)}
	w.nodes = map[string]fit.Amounts{}
	w.queues = map[string]*scheduling.Queue{}
	w.ranked = w.IntN(3) == 0
	for i := range 1 + w.IntN(6) {
		w.nodes[fmt.Sprint("n", i)] = fit.Amounts{"cpu": 4000 * (1 + w.Int64N(2)), gpu: 4 * w.Int64N(3), "pods": 110}
	}
	for i := range 1 + w.IntN(6) {
		q := &scheduling.Queue{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("q", i)}}
		q.Spec = scheduling.QueueSpec{Weight: 1 + w.Int32N(3), Priority: w.priority()}
		if w.IntN(2) == 0 {
			q.Spec.Capability = fit.Amounts{"cpu": 1000 * (4 + w.Int64N(12))}.List()
		}
		w.queues[q.Name] = q
	}
	return w
}

func (w *world) priority() int32 {
	if w.ranked {
		return w.Int32N(2)
	}
	return 0
}

func (w *world) submit(size int) *testGang {
	needs := fit.Amounts{"cpu": 1000 * (1 + w.Int64N(3)), "pods": 1}
	if w.IntN(3) == 0 {
		needs[gpu] = 1 + w.Int64N(4)
	}
	w.made++
	g := &testGang{
		shape: fit.NewShape(&corev1.Pod{}, needs),
		size:  size,
		takes: time.Duration(1+w.IntN(20)) * time.Minute,
	}
	g.Priority = w.priority()
	g.Request = &Request{
		Key:      plan.Key{Name: fmt.Sprintf("g%04d", w.made)},
		Queue:    fmt.Sprint("q", w.IntN(len(w.queues))),
		QueuedAt: w.now,
		Short:    true,
	}
	if w.IntN(5) > 0 {
		g.Duration = g.takes
	}
	g.Required.Add("w", g.shape, make([]int, size))
	g.Demand = fit.Total(g.Required.Demands)
	w.gangs = append(w.gangs, g)
	return g
}

func (w *world) input() Input {
	in := Input{Now: w.now, Queues: queues.NewTree(slices.Collect(maps.Values(w.queues)))}
	for _, name := range slices.Sorted(maps.Keys(w.nodes)) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		node.Status.Allocatable = w.nodes[name].List()
		in.Nodes = append(in.Nodes, fit.NewNode(node))
	}
	for _, g := range w.gangs {
		in.Gangs = append(in.Gangs, g.Gang)
	}
	return in
}

// decide stores one decision, and reports whether it has changed anything.
func (w *world) decide() (d Decision, changed bool) {
	d = Decide(w.input())
	for i, outcome := range d.Outcomes {
		g := w.gangs[i]
		changed = changed || outcome.Placed || g.Rank != outcome.NextRank
		g.Rank = outcome.NextRank
		g.Pods = append(g.Pods, outcome.Seats...)
		if outcome.Placed {
			g.PlacedAt = w.now
			g.Short = false
			g.Required = Batch{}
		}
	}
	return d, changed
}

// advance goes to the next end of a gang, and reports whether there was one.
func (w *world) advance() bool {
	var next plan.Plan
	for _, g := range w.gangs {
		if g.placed() {
			next.RecheckBy(g.PlacedAt.Add(g.takes))
		}
	}
	if next.Recheck.IsZero() {
		return false
	}
	w.now = next.Recheck
	w.gangs = slices.DeleteFunc(
		w.gangs,
		func(g *testGang) bool { return g.placed() && !g.PlacedAt.Add(g.takes).After(w.now) },
	)
	return true
}

func (w *world) find(key plan.Key) *testGang {
	return w.gangs[slices.IndexFunc(w.gangs, func(g *testGang) bool { return g.Key == key })]
}

// freeRoom is what the nodes and the queues' limits leave.
type freeRoom struct{ nodes, queues map[string]fit.Amounts }

// roomBeside counts the gangs for which stays is true.
func (w *world) roomBeside(stays func(*testGang) bool) freeRoom {
	r := freeRoom{nodes: map[string]fit.Amounts{}, queues: map[string]fit.Amounts{}}
	for name, allocatable := range w.nodes {
		r.nodes[name] = maps.Clone(allocatable)
	}
	for name, q := range w.queues {
		r.queues[name] = fit.Amounts{"cpu": 1 << 40, gpu: 1 << 40, "pods": 1 << 40}
		maps.Copy(r.queues[name], fit.AmountsOf(q.Spec.Capability))
	}
	for _, g := range w.gangs {
		for _, pod := range g.Pods {
			if stays(g) {
				r.nodes[pod.Node].Add(pod.Shape.Needs, -1)
				r.queues[g.Queue].Add(pod.Shape.Needs, -1)
			}
		}
	}
	return r
}

func everyGang(*testGang) bool { return true }

func noGang(*testGang) bool { return false }

func (r freeRoom) holds(g *testGang) bool {
	pods := 0
	for _, free := range r.nodes {
		for left := maps.Clone(free); left.Covers(g.shape.Needs); left.Add(g.shape.Needs, -1) {
			pods++
		}
	}
	return pods >= g.size && r.queues[g.Queue].Covers(fit.Total(g.Required.Demands))
}

func lowerTo(free, limit fit.Amounts) {
	for name := range free {
		free[name] = min(free[name], limit[name])
	}
}
