package fit

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"muster.dev/muster/internal/schedule/topology"
)

const (
	cpuDimension = iota
	memoryDimension
)

// index orders the nodes from the fullest to the emptiest, for pods of every size. Filling the fullest
// first keeps whole nodes free, and leaves nodes with idle devices to the pods that want those. Among equals
// those of the fullest rack go first, which keeps whole racks free.
//
// It is a treap in which each node knows the most that is free in its subtree, so a search skips
// all subtrees without room. It catches up with the nodes only in refresh, so pods can be added during a search.
type index struct {
	nodes []*node
	// devices are the dimensions of extended resources.
	devices []int
	// racks returns nil for a cluster that has none.
	racks    func() *topology.Level
	hasRacks bool
	root     *node
	stale    []*node
}

// ranked is a node's part of the index.
type ranked struct {
	rank        rank
	left, right *node
	mostFree    vector
	isStale     bool
}

// rank is what was free on a node when the index last saw it.
type rank struct{ devices, cpu, memory int64 }

func (r rank) compare(other rank) int {
	switch {
	case r.devices != other.devices:
		return cmp.Compare(r.devices, other.devices)
	case r.cpu != other.cpu:
		return cmp.Compare(r.cpu, other.cpu)
	default:
		return cmp.Compare(r.memory, other.memory)
	}
}

func fuller(a, b *node) int {
	switch {
	case a.rank != b.rank:
		return a.rank.compare(b.rank)
	case a.rackPlace != b.rackPlace:
		return cmp.Compare(a.rackPlace, b.rackPlace)
	default:
		return cmp.Compare(a.position, b.position)
	}
}

// weight keeps the treap balanced. It scrambles the position, so that equal input gives an equal tree.
func (n *node) weight() uint64 {
	high, low := bits.Mul64(uint64(n.position)^0xa0761d6478bd642f, uint64(n.position)*0x9e3779b97f4a7c15+1)
	return high ^ low
}

func (x *index) touch(n *node) {
	if x.root != nil && !n.isStale {
		n.isStale = true
		x.stale = append(x.stale, n)
	}
}

func (x *index) rankOf(n *node) rank {
	r := rank{cpu: n.free[cpuDimension], memory: n.free[memoryDimension]}
	for _, dimension := range x.devices {
		r.devices += max(0, n.free[dimension])
	}
	return r
}

func (x *index) refresh() {
	if x.root == nil {
		x.build()
	}
	for _, n := range x.stale {
		x.root = without(x.root, n)
		n.ranked = ranked{rank: x.rankOf(n), mostFree: n.mostFree}
		x.root = with(x.root, n)
	}
	x.stale = x.stale[:0]
}

// restart makes the next search order the racks anew, as that of a new cluster would.
func (x *index) restart() {
	if x.hasRacks {
		x.root = nil
		x.stale = nil
	}
}

func (x *index) build() {
	if racks := x.racks(); racks != nil {
		x.hasRacks = true
		x.orderRacks(racks)
	}
	for _, n := range x.nodes {
		n.ranked = ranked{rank: x.rankOf(n), mostFree: make(vector, len(n.free))}
	}
	x.root = treeOf(slices.SortedFunc(slices.Values(x.nodes), fuller))
}

func treeOf(ordered []*node) *node {
	if len(ordered) == 0 {
		return nil
	}
	top := 0
	for i, n := range ordered {
		if n.weight() > ordered[top].weight() {
			top = i
		}
	}
	return joined(treeOf(ordered[:top]), ordered[top], treeOf(ordered[top+1:]))
}

// joined makes top the parent of two subtrees.
func joined(left, top, right *node) *node {
	top.left = left
	top.right = right
	copy(top.mostFree, top.free)
	if left != nil {
		top.mostFree.raiseTo(left.mostFree)
	}
	if right != nil {
		top.mostFree.raiseTo(right.mostFree)
	}
	return top
}

func with(tree, n *node) *node {
	if tree == nil || n.weight() > tree.weight() {
		before, after := split(tree, n)
		return joined(before, n, after)
	}
	if fuller(n, tree) < 0 {
		return joined(with(tree.left, n), tree, tree.right)
	}
	return joined(tree.left, tree, with(tree.right, n))
}

func without(tree, n *node) *node {
	switch {
	case tree == n:
		return merged(n.left, n.right)
	case fuller(n, tree) < 0:
		return joined(without(tree.left, n), tree, tree.right)
	default:
		return joined(tree.left, tree, without(tree.right, n))
	}
}

func split(tree, at *node) (before, after *node) {
	if tree == nil {
		return nil, nil
	}
	if fuller(tree, at) < 0 {
		before, after = split(tree.right, at)
		return joined(tree.left, tree, before), after
	}
	before, after = split(tree.left, at)
	return before, joined(after, tree, tree.right)
}

func merged(before, after *node) *node {
	switch {
	case before == nil || after == nil:
		return cmp.Or(before, after)
	case before.weight() > after.weight():
		return joined(before.left, before, merged(before.right, after))
	default:
		return joined(merged(before, after.left), after, after.right)
	}
}

// withRoom yields the nodes that have room for the needs, the fullest first unless reversed is set.
func (x *index) withRoom(needs vector, reversed bool) iter.Seq[*node] {
	x.refresh()
	return func(yield func(*node) bool) { x.root.walk(needs, reversed, yield) }
}

func (n *node) walk(needs vector, reversed bool, yield func(*node) bool) (goOn bool) {
	if n == nil || !n.mostFree.covers(needs) {
		return true
	}
	first := n.left
	last := n.right
	if reversed {
		first, last = last, first
	}
	if !first.walk(needs, reversed, yield) {
		return false
	}
	if n.free.covers(needs) && !yield(n) {
		return false
	}
	return last.walk(needs, reversed, yield)
}
