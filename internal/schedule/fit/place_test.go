package fit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/test/view"
)

const gpu = "example.com/gpu"

func newNode(i int, allocatable Amounts) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}}
	n.Labels = map[string]string{corev1.LabelHostname: n.Name}
	allocatable[corev1.ResourcePods] = 110
	n.Status.Allocatable = allocatable.List()
	return n
}

func newPod(needs Amounts) *corev1.Pod {
	container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: needs.List()}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "test"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
	}
}

func prepared(nodes []*corev1.Node) (list []*Node) {
	for _, n := range nodes {
		list = append(list, NewNode(n))
	}
	return list
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) node(i int) *corev1.Node {
	n := newNode(i, Amounts{"cpu": 1000 * (3 + d.Int64N(8)), gpu: 2 * d.Int64N(3)})
	n.Labels[corev1.LabelTopologyZone] = d.pick("a", "b", "c")
	n.Spec.Unschedulable = d.oneIn(12)
	if d.oneIn(6) {
		n.Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoSchedule}}
	}
	return n
}

// pod has at most one rule about its neighbours.
func (d dice) pod() *corev1.Pod {
	pod := newPod(Amounts{"cpu": 1000 * (1 + d.Int64N(4)), gpu: d.Int64N(4) / 3})
	pod.Labels = map[string]string{"app": d.pick("x", "y", "z")}
	if d.oneIn(6) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: d.pick("a", "b")}
	}
	if d.oneIn(2) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "special", Operator: corev1.TolerationOpExists}}
	}
	key := d.pick(corev1.LabelHostname, corev1.LabelTopologyZone)
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": d.pick("x", "y", "z")}}
	terms := []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: selector}}
	switch d.IntN(12) {
	case 0:
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	case 1, 2:
		apart := &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: apart}
	case 3:
		together := &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: together}
	case 4, 5:
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew:            1 + d.Int32N(2),
			TopologyKey:        key,
			LabelSelector:      selector,
			WhenUnsatisfiable:  corev1.DoNotSchedule,
			NodeAffinityPolicy: new(corev1.NodeInclusionPolicy(d.pick("Honor", "Ignore"))),
			NodeTaintsPolicy:   new(corev1.NodeInclusionPolicy(d.pick("Honor", "Ignore"))),
		}}
	}
	return pod
}

// walk changes a cluster and its twin alike.
type walk struct {
	dice
	cluster   *Cluster
	nodes     []*corev1.Node
	occupants []*Occupant
	// past has the occupants at each checkpoint.
	past        [][]*Occupant
	checkpoints []Checkpoint
}

func (w *walk) twin() twin {
	naive := twin{nodes: w.nodes}
	for _, o := range w.occupants {
		naive = naive.with(o.Pod, o.node.position)
	}
	return naive
}

func (w *walk) change() {
	switch move := w.IntN(4); {
	case move == 0 && len(w.occupants) > 0:
		i := w.IntN(len(w.occupants))
		w.cluster.Remove(w.occupants[i])
		w.occupants = slices.Delete(w.occupants, i, i+1)
	case move == 1:
		w.past = append(w.past, slices.Clone(w.occupants))
		w.checkpoints = append(w.checkpoints, w.cluster.Checkpoint())
	case move == 2 && len(w.past) > 0:
		i := w.IntN(len(w.past))
		w.cluster.Rollback(w.checkpoints[i])
		w.occupants = w.past[i]
		w.past = w.past[:i]
		w.checkpoints = w.checkpoints[:i]
	}
}

func (w *walk) place() (fits bool, err error) {
	var demands []Demand
	var pods []*corev1.Pod
	for range 1 + w.IntN(3) {
		d := Demand{Shape: ShapeOf(w.pod()), Count: 1 + w.IntN(2)}
		demands = append(demands, d)
		pods = append(pods, slices.Repeat([]*corev1.Pod{d.Pod}, d.Count)...)
	}
	naive := w.twin()
	placement, fits := w.cluster.Place(demands, Limits{})
	if !fits {
		// Among unlike pods with an affinity or a spread, the order matters too, and Place tries only one.
		ordered := len(demands) > 1 && slices.ContainsFunc(demands, func(d Demand) bool { return d.dependsOnOrder() })
		if !ordered && naive.fits(pods) {
			return false, fmt.Errorf("a fit was missed: %s", w.cluster.Explain(demands))
		}
		return false, nil
	}
	var placed []podOnNode
	for _, o := range slices.Concat(placement...) {
		placed = append(placed, podOnNode{pod: o.Pod, node: o.node.position})
		w.occupants = append(w.occupants, o)
	}
	if len(placed) != len(pods) || !naive.admits(placed) {
		return true, fmt.Errorf("the scheduler would refuse the placement of %d of %d pods", len(placed), len(pods))
	}
	return true, nil
}

func TestPlaceAgreesWithExhaustiveSearch(t *testing.T) {
	catalog := view.Of(t, Watches(nil), nil)
	outcomes := map[bool]int{}
	for seed := range uint64(500) {
		w := &walk{dice: dice{Rand: rand.New(rand.NewPCG(seed, 0))}}
		for i := range 1 + w.IntN(4) {
			w.nodes = append(w.nodes, w.node(i))
		}
		w.cluster = New(catalog, prepared(w.nodes))
		for step := range 12 {
			w.change()
			fits, err := w.place()
			if err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			outcomes[fits]++
		}
	}
	if outcomes[true] < 500 || outcomes[false] < 500 {
		t.Errorf("too few cases of one outcome: %v", outcomes)
	}
}

func TestTheIndexYieldsTheNodesWithRoomInOrder(t *testing.T) {
	d := dice{Rand: rand.New(rand.NewPCG(1, 0))}
	var nodes []*corev1.Node
	for i := range 200 {
		nodes = append(nodes, d.node(i))
	}
	c := New(nil, prepared(nodes))
	var occupants []*Occupant
	for step := range 2000 {
		occupants = append(occupants, c.Add(ShapeOf(d.pod()), strconv.Itoa(d.IntN(len(nodes)))))
		c.Remove(occupants[d.IntN(len(occupants))])
		c.Remove(occupants[d.IntN(len(occupants))])
		needs := c.newSearch(Demand{Shape: ShapeOf(d.pod())}).needs
		got := slices.Collect(c.index.withRoom(needs, false))
		want := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !n.free.covers(needs) })
		slices.SortStableFunc(want, func(a, b *node) int {
			gpus := c.dimensions[gpu]
			return slices.Compare(vector{max(0, a.free[gpus]), a.free[0]}, vector{max(0, b.free[gpus]), b.free[0]})
		})
		if !slices.Equal(got, want) {
			t.Fatalf(
				"step %d: the index yields %d nodes, and a scan finds %d, or their order differs",
				step,
				len(got),
				len(want),
			)
		}
	}
}

func TestATightFitOfUnlikePodsIsFound(t *testing.T) {
	c := New(nil, prepared([]*corev1.Node{newNode(0, Amounts{gpu: 10}), newNode(1, Amounts{gpu: 10})}))
	var demands []Demand
	for _, gpus := range []int64{5, 4, 4, 3, 2, 2} {
		demands = append(demands, Demand{Shape: ShapeOf(newPod(Amounts{gpu: gpus})), Count: 1})
	}
	if _, fits := c.Place(demands, Limits{}); !fits {
		t.Errorf("5+3+2 and 4+4+2 were not found: %s", c.Explain(demands))
	}
}

func TestAReservationKeepsRoomAndNeighbours(t *testing.T) {
	nodes := prepared([]*corev1.Node{newNode(0, Amounts{"cpu": 4000})})
	holder := newPod(Amounts{"cpu": 3000})
	holder.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	samePort := newPod(Amounts{"cpu": 1000})
	samePort.Spec.Containers[0].Ports = holder.Spec.Containers[0].Ports
	c := New(nil, nodes)
	now := c.Checkpoint()
	demands := []Demand{{Shape: ShapeOf(holder), Count: 1}}
	placement, _ := c.Place(demands, Limits{})
	limits := Limits{Reservations: []*Reservation{c.Reserve(demands, placement)}}
	c.Rollback(now)
	for i, step := range []struct {
		pod  *corev1.Pod
		fits bool
	}{
		{pod: newPod(Amounts{"cpu": 2000}), fits: false},
		{pod: samePort, fits: false},
		{pod: newPod(Amounts{"cpu": 1000}), fits: true},
		{pod: newPod(Amounts{"cpu": 1000}), fits: false},
	} {
		if _, fits := c.Place([]Demand{{Shape: ShapeOf(step.pod), Count: 1}}, limits); fits != step.fits {
			t.Errorf("pod %d: fits is %t", i, fits)
		}
	}
}
