package policy

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/schedule/fit"
)

// stopPatience is how long after it was due to be gone a pod still counts as about to go.
const stopPatience = time.Minute

// leaver is a pod or a seat that is on its way out.
type leaver struct {
	*fit.Occupant
	// queue is nil for a pod of no gang.
	queue *queue
	// overdueAt is zero if it is unknown.
	overdueAt time.Time
}

// occupy takes a queue that may be nil. It returns nil for a pod whose node is gone.
func (d *decision) occupy(pod Pod, q *queue) *fit.Occupant {
	o := d.cluster.Add(pod.Shape, pod.Node)
	if !pod.Leaving {
		return o
	}
	d.settled.add(q, pod.Shape.Needs, -1)
	l := leaver{Occupant: o, queue: q}
	if !pod.Due.IsZero() {
		l.overdueAt = pod.Due.Add(stopPatience)
	}
	if o != nil {
		d.leaving = append(d.leaving, l)
		pod.Shape.AddTo(d.leavingTotal, 1)
	}
	return o
}

func (d *decision) removeLeaving() {
	for _, l := range d.leaving {
		d.cluster.Remove(l.Occupant)
	}
}

// overdueLeavers also asks for another decision at the time when the answer changes.
func (d *decision) overdueLeavers() (overdue []leaver) {
	for _, l := range d.leaving {
		if l.overdueAt.After(d.Now) {
			d.timer.RecheckBy(l.overdueAt)
		} else if !l.overdueAt.IsZero() {
			overdue = append(overdue, l)
		}
	}
	return overdue
}

// overdueOn returns a pod that should have left a node by now, or nil.
func (d *decision) overdueOn(node string) *corev1.Pod {
	if d.overdue == nil {
		d.overdue = map[string]*corev1.Pod{}
		for _, l := range d.overdueLeavers() {
			if l.Pod.Name != "" {
				d.overdue[l.NodeName()] = l.Pod
			}
		}
	}
	return d.overdue[node]
}

// moveBeyondCertainEnds is moveBeyondClaims, but counts on no pod that is overdue, and no victim that is untouched.
func (d *decision) moveBeyondCertainEnds(except *claim) usage {
	use := d.settled.clone()
	d.removeLeaving()
	for _, l := range d.overdueLeavers() {
		d.cluster.Restore(l.Occupant)
		use.add(l.queue, l.Needs, 1)
	}
	for _, c := range d.claims {
		c.countVictims(use, -1)
		if c == except {
			c.countSeats(use, -1)
		} else {
			c.addSeats(d.cluster)
		}
	}
	return use
}
