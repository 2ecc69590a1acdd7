package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// queue is a Queue, or the name of a missing one, within one decision.
type queue struct {
	Queue
	name    string
	limited []corev1.ResourceName
	used    fit.Amounts
	share   float64
	// waiting gangs go first, and then the placed ones that want more pods. Both are in the order of their standing.
	waiting, growing []*entry
	// ranks are those of the waiting gangs that had a reservation.
	ranks []int32
	// reservation is that of the queue's first gang that waits for room.
	reservation *reservation
	// inLine is the cause of all gangs that only wait for their turn.
	inLine Cause
}

func (d *decision) queue(name string) *queue {
	if q := d.queues[name]; q != nil {
		return q
	}
	rules, exists := d.Queues[name]
	if !exists {
		rules.Obstacle = Cause{Reason: tracking.NoQueue, Message: "needs the queue " + name + ", which does not exist"}
	}
	q := &queue{Queue: rules, name: name, limited: rules.Limit.Names(), used: fit.Amounts{}}
	q.inLine = Cause{Reason: tracking.Queued, Message: "waits for its turn in the queue " + name}
	d.queues[name] = q
	return q
}

// updateShare works out the queue's dominant share of the cluster, over its weight.
func (q *queue) updateShare(capacity fit.Amounts) {
	q.share = 0
	for name, used := range q.used {
		q.share = max(q.share, float64(used)/float64(max(1, capacity[name])))
	}
	q.share /= float64(max(1, q.Weight))
}

func need(demands []fit.Demand, name corev1.ResourceName) (total int64) {
	for _, d := range demands {
		total += d.Needs[name] * int64(d.Count)
	}
	return total
}

// exceeded returns a resource of which the demands would take more than the limit leaves beside some use, or "".
func (q *queue) exceeded(demands []fit.Demand, used fit.Amounts) corev1.ResourceName {
	for _, name := range q.limited {
		if needed := need(demands, name); needed > 0 && needed+used[name] > q.Limit[name] {
			return name
		}
	}
	return ""
}

// overLimit is the cause of demands that the limit has no room for beside some use, which may be nil.
func (q *queue) overLimit(demands []fit.Demand, used fit.Amounts) Cause {
	name := q.exceeded(demands, used)
	if name == "" {
		return Cause{}
	}
	needs := fit.Total(demands)
	message := fmt.Sprintf("needs %s %s; the queue %s allows %s", needs.Text(name), name, q.name, q.Limit.Text(name))
	if used[name] > 0 {
		message += " and uses " + used.Text(name)
	}
	return Cause{Reason: tracking.QueueLimit, Message: message}
}
