package fit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/test/view"
)

const (
	blockLabel = "cloud.google.com/gce-topology-block"
	rackLabel  = "cloud.google.com/gce-topology-subblock"
	// rowLabel is not well known, so it nests in nothing.
	rowLabel = "example.com/row"
)

// hall is a small cluster, and a gang of like pods for it.
type hall struct {
	nodes []*corev1.Node
	// holds is how many of the pods each node has room for.
	holds   []int
	cluster *Cluster
	demand  Demand
}

func newHall(t *testing.T, d dice, rules ...v1alpha1.TopologyRule) *hall {
	h := &hall{}
	pod := newPod(Amounts{gpu: 1 + d.Int64N(2)})
	alone := d.oneIn(5)
	if alone {
		pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	}
	for i := range 3 + d.IntN(6) {
		gpus := d.Int64N(6)
		n := newNode(i, Amounts{gpu: gpus})
		n.Labels[blockLabel] = d.pick("x", "y")
		n.Labels[rackLabel] = d.pick("1", "2")
		n.Labels[rowLabel] = d.pick("a", "b", "c", "d")
		n.Spec.Unschedulable = d.oneIn(10)
		holds := int(gpus / NeedsOf(pod)[gpu])
		if alone {
			holds = min(holds, 1)
		}
		if n.Spec.Unschedulable {
			holds = 0
		}
		h.nodes = append(h.nodes, n)
		h.holds = append(h.holds, holds)
	}
	h.cluster = New(view.Of(t, Watches(nil), nil), prepared(h.nodes))
	footing := &Footing{Rules: map[string][]v1alpha1.TopologyRule{"w": rules}}
	h.demand = Demand{Name: "w", Shape: ShapeOf(pod), Count: 1 + d.IntN(6), Footing: footing}
	for member := range h.demand.Count {
		h.demand.Members = append(h.demand.Members, member)
	}
	return h
}

// place returns the position of each member's node, or nil.
func (h *hall) place() (positions []int) {
	placement, _ := h.cluster.Place([]Demand{h.demand}, Limits{})
	for _, o := range slices.Concat(placement...) {
		positions = append(positions, o.node.position)
	}
	return positions
}

func (h *hall) domain(label string, position int) string {
	labels := h.nodes[position].Labels
	if label == rackLabel {
		return labels[blockLabel] + labels[rackLabel]
	}
	return labels[label]
}

// allows judges the nodes of the first members.
func (h *hall) allows(positions []int) bool {
	onNode := map[int]int{}
	for member, position := range positions {
		onNode[position]++
		if onNode[position] > h.holds[position] {
			return false
		}
		for _, rule := range h.demand.rules() {
			first := 0
			if size := int(rule.SliceSize); size > 0 {
				first = member - member%size
			}
			if rule.Required && h.domain(rule.Label, position) != h.domain(rule.Label, positions[first]) {
				return false
			}
		}
	}
	return true
}

// fits tries every node for every further member.
func (h *hall) fits(positions []int) bool {
	if len(positions) == h.demand.Count {
		return true
	}
	for position := range h.nodes {
		if more := append(slices.Clip(positions), position); h.allows(more) && h.fits(more) {
			return true
		}
	}
	return false
}

func TestAHardGangFitsWheneverExhaustiveSearchFindsRoom(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(3000) {
		d := dice{Rand: rand.New(rand.NewPCG(seed, 1))}
		whole := v1alpha1.TopologyRule{Scope: "set", Required: true, Label: d.pick(blockLabel, rackLabel, rowLabel)}
		sliced := v1alpha1.TopologyRule{
			Scope:     "slices",
			Required:  true,
			Label:     d.pick(rackLabel, rowLabel),
			SliceSize: 2,
		}
		rules := [][]v1alpha1.TopologyRule{{whole}, {whole}, {sliced}, {whole, sliced}}[d.IntN(4)]
		h := newHall(t, d, rules...)
		explanation := h.cluster.Explain([]Demand{h.demand})
		positions := h.place()
		fits := positions != nil
		if fits != h.fits(nil) || !h.allows(positions) {
			t.Fatalf(
				"seed %d: %d pods with the rules %v got the nodes %v of %v",
				seed,
				h.demand.Count,
				rules,
				positions,
				h.holds,
			)
		}
		if !fits && explanation == "" {
			t.Fatalf("seed %d: the gang does not fit, and nothing says why", seed)
		}
		outcomes[fits]++
	}
	if outcomes[true] < 500 || outcomes[false] < 500 {
		t.Errorf("too few cases of one outcome: %v", outcomes)
	}
}

// spread is how far apart some nodes are, the less the better: the first level of a ladder at which they share a
// domain, and how many domains of the level below they are in.
func (h *hall) spread(ladder []string, positions []int) []int {
	below := 1
	for step, label := range ladder {
		domains := map[string]bool{}
		for _, position := range positions {
			domains[h.domain(label, position)] = true
		}
		if len(domains) == 1 {
			return []int{step, below}
		}
		below = len(domains)
	}
	return []int{len(ladder), below}
}

// leastSpread tries every set of nodes. It returns nil if none holds the pods.
func (h *hall) leastSpread(ladder []string) (least []int) {
	for set := range 1 << len(h.nodes) {
		var positions []int
		holds := 0
		for position := range h.nodes {
			if set&(1<<position) != 0 {
				positions = append(positions, position)
				holds += h.holds[position]
			}
		}
		if spread := h.spread(ladder, positions); holds >= h.demand.Count {
			if least == nil || slices.Compare(spread, least) < 0 {
				least = spread
			}
		}
	}
	return least
}

func TestASoftGangUsesAsFewDomainsAsExhaustiveSearch(t *testing.T) {
	spreads := map[string]int{}
	for seed := range uint64(1500) {
		d := dice{Rand: rand.New(rand.NewPCG(seed, 2))}
		ladder := [][]string{{rowLabel}, {rackLabel, blockLabel}}[d.IntN(2)]
		h := newHall(t, d, v1alpha1.TopologyRule{Scope: "set", Label: ladder[0]})
		var got []int
		positions := h.place()
		if positions != nil {
			got = h.spread(ladder, positions)
		}
		if want := h.leastSpread(ladder); !slices.Equal(got, want) || !h.allows(positions) {
			t.Fatalf(
				"seed %d: the nodes %v have the spread %v along %v, and %v is possible",
				seed,
				positions,
				got,
				ladder,
				want,
			)
		}
		// Neighbouring ranks share a node, and then a domain, so no domain is entered twice.
		var visited []string
		for _, position := range positions {
			visited = append(visited, h.domain(ladder[0], position))
		}
		visited = slices.Compact(visited)
		if len(slices.Compact(slices.Sorted(slices.Values(visited)))) < len(visited) {
			t.Fatalf("seed %d: the ranks go through the domains %v", seed, visited)
		}
		spreads[fmt.Sprint(got)]++
	}
	for _, spread := range []string{"[]", "[0 1]", "[1 2]", "[1 3]", "[2 2]"} {
		if spreads[spread] == 0 {
			t.Errorf("no case has the spread %s: %v", spread, spreads)
		}
	}
}
