package fit

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/devices"
)

// Reservation limits placements so that they leave room for pods which are to come later.
type Reservation struct {
	// ceilings has what will be free on the reserved nodes when those pods have come.
	ceilings map[*node]vector
	// spare is the same for the cluster's totals. Beside barred nodes, it is nil unless something floats.
	spare vector
	// future has a copy of each reserved node, with only the pods to come.
	future map[*node]*node
	// The pods to come may have host ports or an anti-affinity.
	hasHostPorts, hasAntiAffinity bool
	// devices are those that they would get.
	devices devices.Kept
	// barred is for pods whose nodes are not known yet. No node that could hold one of them may be used.
	barred []bar
	// sparesFrom is zero unless the nodes that have come since then are exempt.
	sparesFrom time.Time
}

// bar keeps the nodes that could hold some pods.
type bar struct {
	*search
	// only has the nodes that it concerns, or is nil for all.
	only map[*node]bool
}

// narrowTo leaves a bar as it is that already concerns no node.
func (b *bar) narrowTo(nodes map[*node]bool) {
	if b.only == nil {
		b.only = nodes
	}
}

// Reserve keeps the room of a placement, which was just made in the state that the cluster is expected to reach.
// The result is for use after a rollback to the present.
func (c *Cluster) Reserve(demands []Demand, placement Placement) *Reservation {
	c.settle()
	r := &Reservation{ceilings: map[*node]vector{}, future: map[*node]*node{}, spare: c.spare(false)}
	for i, d := range demands {
		if d.floats {
			continue
		}
		r.hasHostPorts = r.hasHostPorts || d.hasHostPorts()
		r.hasAntiAffinity = r.hasAntiAffinity || d.hasAntiAffinity()
		for _, o := range placement[i] {
			r.keepDevices(o)
			n := o.node
			if r.future[n] == nil {
				r.future[n] = &node{Node: n.Node}
				r.ceilings[n] = slices.Clone(n.free)
			}
			r.future[n].occupants = append(r.future[n].occupants, &Occupant{Shape: d.Shape, present: true})
		}
	}
	return r
}

// Bar keeps all nodes that could hold a pod of the demands if they were empty. What floats beside pods is kept in the
// totals, or a driver that lacks one node would idle them all.
func (c *Cluster) Bar(demands []Demand) *Reservation {
	r := &Reservation{}
	hasPods := slices.ContainsFunc(demands, func(d Demand) bool { return !d.floats })
	if hasPods && slices.ContainsFunc(demands, func(d Demand) bool { return d.floats }) {
		r.spare = c.spare(true)
	}
	for _, d := range demands {
		b := bar{search: c.newSearch(d)}
		if r.spare != nil {
			r.spare.add(b.needs, -int64(d.Count))
		}
		if d.floats && hasPods {
			b.only = map[*node]bool{}
		}
		for i := range b.needs {
			if d.floats {
				// Its pods may be of any size.
				b.needs[i] = min(b.needs[i], 1)
			}
		}
		r.barred = append(r.barred, b)
	}
	return r
}

func (r *Reservation) bars(n *node) bool {
	if r.spares(n) {
		return false
	}
	for _, b := range r.barred {
		if (b.only == nil || b.only[n]) && n.capacity.covers(b.needs) && b.eligibility.includes(n) {
			return true
		}
	}
	return false
}

// holds is how many pods of a size the reservation lets onto a node.
func (r *Reservation) holds(n *node, needs vector) int64 {
	if r.bars(n) {
		return 0
	}
	if ceiling, reserved := r.ceilings[n]; reserved && !r.spares(n) {
		return ceiling.holds(needs)
	}
	return largest
}

// reservationRules keep a pod from conflicting with those to come.
func (c *Cluster) reservationRules(r *Reservation, shape *Shape) (all rules) {
	const says = "reserved"
	if r.hasHostPorts && shape.hasHostPorts() {
		ports := startCycle(portPlugin, shape.Pod, nil)
		all = append(all, rule{says: says, passes: func(n *node) bool {
			return r.future[n] == nil || ports.passes(r.future[n])
		}})
	}
	if r.hasAntiAffinity || (shape.hasAntiAffinity() && len(r.future) > 0) {
		var future []*node
		for _, n := range r.future {
			future = append(future, n)
		}
		all = append(
			all,
			rule{says: says, passes: c.startAffinityCycle(withoutAffinity(shape.Pod), future, future).passes},
		)
	}
	return append(all, c.keptDeviceRules(r, shape)...)
}

// withoutAffinity keeps the anti-affinity. Pods that are yet to come cannot satisfy an affinity.
func withoutAffinity(pod *corev1.Pod) *corev1.Pod {
	bare := &corev1.Pod{ObjectMeta: pod.ObjectMeta}
	if pod.Spec.Affinity != nil {
		bare.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: pod.Spec.Affinity.PodAntiAffinity}
	}
	return bare
}

// Withhold takes, from every node that a placement of the demands could name, all that it could put there.
// Cordons and taints spare no node, because they may have come after the placement was decided.
func (c *Cluster) Withhold(demands []Demand) {
	for _, d := range demands {
		if d.floats {
			c.add(d.Shape, c.nowhere)
			continue
		}
		s := c.newSearch(d)
		selects := startCycle(selectorPlugin, d.Pod, nil).passes
		// Labels, anti-affinity and host ports take room as well. Volumes can be on one node only.
		standIn := *d.Pod
		standIn.Spec.Volumes = nil
		all := NewShape(&standIn, Total([]Demand{d}))
		for _, n := range c.nodes {
			if s.offered && n.capacity.covers(s.needs) && selects(n) {
				c.withholdDevices(c.add(all, n), d)
			}
		}
	}
}
