package fit

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/devices"
	"muster.dev/muster/internal/schedule/topology"
)

// Node is a node, prepared for fitting. It never changes, so decisions can share it.
type Node struct {
	*corev1.Node
	allocatable []amount
	// rackLabel is "" if the node has none.
	rackLabel string
}

// NewNode prepares a node.
func NewNode(obj *corev1.Node) *Node {
	return &Node{Node: obj, allocatable: AmountsOf(obj.Status.Allocatable).flat(), rackLabel: topology.RackLabelOf(obj)}
}

// node is a Node within one Cluster.
type node struct {
	*Node
	position       int
	capacity, free vector
	// occupants includes those that have been removed.
	occupants []*Occupant
	// rackPlace is that of its rack when the index was built, the fullest first.
	rackPlace int
	ranked
}

func (n *node) present() iter.Seq[*Occupant] {
	return func(yield func(*Occupant) bool) {
		for _, o := range n.occupants {
			if o.present && !yield(o) {
				return
			}
		}
	}
}

// Occupant is a pod on a node of a Cluster, or the promise of one.
type Occupant struct {
	*Shape
	node    *node
	present bool
	// claimed is the pod as the volume plugins see it. It is worked out when they first ask.
	claimed *claimedPod
	// grants are its devices, which are taken while it is present.
	grants []*devices.Grant
}
