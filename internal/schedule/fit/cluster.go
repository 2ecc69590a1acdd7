// Package fit works out where pods fit. It is pure: a Cluster is built for one decision, and asks no server.
package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/topology"
)

// Cluster is some nodes and what is on them. Every change can be rolled back, at the cost of making it.
type Cluster struct {
	// catalog has the HyperNodes, and the namespaces and storage objects that pods refer to.
	catalog plan.View
	nodes   []*node
	byName  map[string]*node
	// nowhere has the floating occupants. It offers nothing, so what is free there is minus their needs.
	nowhere *node
	// outOfService are cordoned or not ready. What floats cannot count on their room.
	outOfService []*node
	// dimensions has each resource's place in a vector.
	dimensions map[corev1.ResourceName]int
	// capacity and free are sums over all nodes, and roomiest has the most that any node offers.
	capacity, free, roomiest vector
	index                    index
	journal                  []step

	eligibilities map[string]*eligibility
	shortfalls    shortfalls
	antiAffinity  antiAffinityIndex
	// claimUsers counts the occupants that mount each claim, by its namespace and name.
	claimUsers map[string]int
	// stepsLeft bounds the backtracking of all placements together.
	stepsLeft int
	// equipment is nil for a cluster without dynamic resource allocation.
	equipment *equipment
	// These are built when a pod first needs them.
	storage  *storage
	affinity *affinityPlugin
	levels   *topology.Map
	ladders  map[levelKey]*topology.Ladder
}

// step is one change. It is either the arrival or departure of an occupant, or a function that undoes something.
type step struct {
	occupant *Occupant
	undo     func()
}

// Checkpoint is a state that a Cluster can return to.
type Checkpoint int

// New returns a cluster of empty nodes. The catalog may be nil if no pod is to be placed or admitted.
func New(catalog plan.View, nodes []*Node) *Cluster {
	c := &Cluster{
		catalog:       catalog,
		nodes:         make([]*node, len(nodes)),
		byName:        make(map[string]*node, len(nodes)),
		eligibilities: map[string]*eligibility{},
		antiAffinity:  antiAffinityIndex{},
		claimUsers:    map[string]int{},
		stepsLeft:     stepsPerCluster,
	}
	nodes = c.equip(nodes)
	c.dimensions = dimensionsOf(nodes)
	c.capacity = c.newVector()
	c.roomiest = c.newVector()
	c.nowhere = &node{Node: &Node{Node: &corev1.Node{}}, free: c.newVector()}
	for i, prepared := range nodes {
		capacity, _ := c.vectorOf(prepared.allocatable)
		c.nodes[i] = &node{Node: prepared, position: i, capacity: capacity, free: slices.Clone(capacity)}
		c.byName[prepared.Name] = c.nodes[i]
		c.capacity.add(capacity, 1)
		c.roomiest.raiseTo(capacity)
		if isOutOfService(prepared.Node) {
			c.outOfService = append(c.outOfService, c.nodes[i])
		}
	}
	c.free = slices.Clone(c.capacity)
	c.index = index{nodes: c.nodes, racks: c.racks}
	for name, dimension := range c.dimensions {
		if IsDevice(name) {
			c.index.devices = append(c.index.devices, dimension)
		}
	}
	return c
}

func dimensionsOf(nodes []*Node) map[corev1.ResourceName]int {
	dimensions := map[corev1.ResourceName]int{corev1.ResourceCPU: cpuDimension, corev1.ResourceMemory: memoryDimension}
	for _, n := range nodes {
		for _, a := range n.allocatable {
			if _, known := dimensions[a.name]; !known && a.value > 0 {
				dimensions[a.name] = len(dimensions)
			}
		}
	}
	return dimensions
}

func (c *Cluster) newVector() vector { return make(vector, len(c.dimensions)) }

// vectorOf also reports whether some node offers each of the resources.
func (c *Cluster) vectorOf(amounts []amount) (v vector, offered bool) {
	v = c.newVector()
	offered = true
	for _, a := range amounts {
		if dimension, known := c.dimensions[a.name]; known {
			v[dimension] = a.value
		} else if a.value > 0 {
			offered = false
		}
	}
	return v, offered
}

func (c *Cluster) amountsOf(v vector) Amounts {
	amounts := Amounts{}
	for name, dimension := range c.dimensions {
		amounts[name] = v[dimension]
	}
	return amounts
}

// Capacity is the sum of the nodes' allocatable resources and devices.
func (c *Cluster) Capacity() Amounts { return c.withoutExcess(c.amountsOf(c.capacity)) }

// Free is the sum of what the nodes have left, less what floats.
func (c *Cluster) Free() Amounts {
	left := slices.Clone(c.free)
	left.add(c.nowhere.free, 1)
	free := c.newVector()
	free.addPositive(left)
	return c.withoutExcess(c.amountsOf(free))
}

// Add puts a pod on a node, whether or not it fits. It returns nil if there is no such node.
func (c *Cluster) Add(shape *Shape, nodeName string) *Occupant {
	if shape.floats {
		return c.expectDevices(c.add(shape, c.nowhere))
	}
	n := c.byName[nodeName]
	if n == nil {
		return nil
	}
	return c.expectDevices(c.add(shape, n))
}

func (c *Cluster) add(shape *Shape, n *node) *Occupant {
	o := &Occupant{Shape: shape, node: n}
	n.occupants = append(n.occupants, o)
	c.toggle(o)
	c.journal = append(c.journal, step{occupant: o})
	if shape.hasAntiAffinity() {
		c.onRollback(c.antiAffinity.file(o))
	}
	if shape.hasVolumes() && c.storage != nil {
		c.onRollback(c.storage.assume(o))
	}
	return o
}

// Remove takes an occupant off its node. It does nothing for nil.
func (c *Cluster) Remove(o *Occupant) {
	if o == nil || !o.present {
		return
	}
	c.settle()
	c.toggle(o)
	c.journal = append(c.journal, step{occupant: o})
	c.shortfalls.forget()
}

// Restore undoes a Remove, and leaves the changes since then as they are. It does nothing for nil.
func (c *Cluster) Restore(o *Occupant) {
	if o == nil || o.present {
		return
	}
	c.toggle(o)
	c.onRollback(func() { c.toggle(o) })
}

func (c *Cluster) toggle(o *Occupant) {
	o.present = !o.present
	sign := -1
	if o.present {
		sign = 1
	}
	for _, a := range o.amounts {
		if dimension, known := c.dimensions[a.name]; known {
			before := o.node.free[dimension]
			after := before - int64(sign)*a.value
			o.node.free[dimension] = after
			c.free[dimension] += max(0, after) - max(0, before)
		}
	}
	for _, v := range o.Pod.Spec.Volumes {
		if claim := v.PersistentVolumeClaim; claim != nil {
			c.claimUsers[o.Pod.Namespace+"/"+claim.ClaimName] += sign
		}
	}
	if len(o.grants) > 0 {
		c.toggleGrants(o)
	}
	if !o.floats {
		c.index.touch(o.node)
	}
}

func (c *Cluster) onRollback(undo func()) { c.journal = append(c.journal, step{undo: undo}) }

// Checkpoint returns the present state. It stays valid until a rollback to an earlier one.
func (c *Cluster) Checkpoint() Checkpoint {
	c.settle()
	return Checkpoint(len(c.journal))
}

// Rollback undoes all changes since a checkpoint.
func (c *Cluster) Rollback(to Checkpoint) {
	if to < c.shortfalls.foundAt {
		c.shortfalls.forget()
	}
	if c.equipment != nil {
		c.equipment.unsettled = nil
	}
	for _, s := range slices.Backward(c.journal[to:]) {
		if s.undo != nil {
			s.undo()
			continue
		}
		c.toggle(s.occupant)
		if n := s.occupant.node; !s.occupant.present {
			n.occupants = n.occupants[:len(n.occupants)-1]
		}
	}
	c.journal = c.journal[:to]
}
