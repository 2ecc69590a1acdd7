package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Nowhere is the node of a floating shape.
const Nowhere = ""

// anywhere stands for pods of which nothing is known yet.
var anywhere = &corev1.Pod{
	Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}},
}

// Floating returns a shape that takes room from the cluster's totals, and none from any one node.
func Floating(needs Amounts) *Shape {
	s := NewShape(anywhere, needs)
	s.floats = true
	s.equivalenceKey += "floating"
	return s
}

// Floats reports whether the shape is one of Floating.
func (s *Shape) Floats() bool { return s.floats }

func isOutOfService(n *corev1.Node) bool {
	notReady := func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
	}
	return n.Spec.Unschedulable || isBeingRemoved(n) || slices.ContainsFunc(n.Spec.Taints, notReady)
}

// spare is what the nodes have left beyond what floats. It is negative where that is more. While nothing floats or is
// about to, all nodes count, since a pod may tolerate any taint.
func (c *Cluster) spare(moreFloats bool) vector {
	spare := slices.Clone(c.free)
	if !moreFloats && !slices.ContainsFunc(c.nowhere.free, func(amount int64) bool { return amount != 0 }) {
		return spare
	}
	unusable := c.newVector()
	for _, n := range c.outOfService {
		unusable.addPositive(n.free)
	}
	spare.add(unusable, -1)
	spare.add(c.nowhere.free, 1)
	return spare
}

func (t *trial) hasFloating() bool { return len(t.searches) < len(t.all) }

// totalsAllow judges by the sums over all nodes, now and when the holders of the reservations have come.
func (t *trial) totalsAllow() bool {
	left := t.spare(t.hasFloating())
	for _, s := range t.all {
		if !s.offered || left.holds(s.needs) < int64(s.Count) {
			return false
		}
		left.add(s.needs, -int64(s.Count))
	}
	if len(t.reservations) == 0 {
		return true
	}
	needs := t.unkept()
	return !slices.ContainsFunc(t.reservations, func(r *Reservation) bool { return !t.leavesEnough(r, needs) })
}

// unkept is what the demands need beyond what the reservations have already left for them.
func (t *trial) unkept() vector {
	needs := t.newVector()
	for _, s := range t.all {
		needs.add(s.needs, int64(s.Count))
	}
	for name, amount := range t.kept {
		if dimension, known := t.dimensions[name]; known {
			needs[dimension] = max(0, needs[dimension]-amount)
		}
	}
	return needs
}

func (t *trial) leavesEnough(r *Reservation, needs vector) bool {
	if r.spare != nil && !r.spare.covers(needs) {
		return false
	}
	if len(r.barred) == 0 || !t.hasFloating() {
		// Pods that have nodes are judged there.
		return true
	}
	left := slices.Clone(t.nowhere.free)
	for _, n := range t.nodes {
		if !r.bars(n) && !isOutOfService(n.Node.Node) {
			left.addPositive(n.free)
		}
	}
	return left.covers(needs)
}

// finish adds the floating demands to a trial whose others are placed.
func (t *trial) finish() {
	for _, s := range t.all {
		for s.floats && len(s.placed) < s.Count {
			s.placed = append(s.placed, t.add(s.Shape, t.nowhere))
		}
	}
	if len(t.reservations) == 0 {
		return
	}
	needs := t.unkept()
	for _, r := range t.reservations {
		if r.spare != nil {
			r.spare.add(needs, -1)
			t.onRollback(func() { r.spare.add(needs, 1) })
		}
	}
}

// shortagesOfSums leaves out the resources of which nothing floats, since the nodes say more about those.
func (t *trial) shortagesOfSums() (clauses []string) {
	needed := Amounts{}
	floating := Amounts{}
	for _, s := range t.all {
		needed.Add(s.Needs, s.Count)
		if s.floats {
			floating.Add(s.Needs, s.Count)
		}
	}
	kept := Amounts{}
	kept.Add(t.amountsOf(t.nowhere.free), -1)
	free := t.amountsOf(t.spare(t.hasFloating()))
	for _, name := range needed.Names() {
		if needed[name] <= free[name] || floating[name]+kept[name] == 0 {
			continue
		}
		clause := fmt.Sprintf("needs %s %s; %s are free", needed.Text(name), name, free.Text(name))
		if kept[name] > 0 {
			clause += fmt.Sprintf(" beside the %s that are kept for the minResources of PodGroups", kept.Text(name))
		}
		clauses = append(clauses, clause)
	}
	return clauses
}
