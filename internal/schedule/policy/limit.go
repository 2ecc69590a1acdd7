package policy

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

func need(demands []fit.Demand, name corev1.ResourceName) (total int64) {
	for _, d := range demands {
		total += d.Needs[name] * int64(d.Count)
	}
	return total
}

// excess is a limit of a queue that some demands would break. The zero excess means that they break none.
type excess struct {
	queue        *queue
	name         corev1.ResourceName
	needed, used int64
	// asked is what is kept for gangs that wait for nodes.
	asked int64
	// idle is what is guaranteed to others and not in use. It is 0 if the capability alone is in the way.
	idle int64
}

func (x excess) isSet() bool { return x.queue != nil }

func (x excess) cause() Cause {
	if !x.isSet() {
		return Cause{}
	}
	text := func(amount int64) string { return fit.Amounts{x.name: amount}.Text(x.name) }
	message := "needs " + fit.Amounts{x.name: x.needed}.Phrase(x.name) + "; "
	if x.idle > 0 {
		left := x.queue.share.Ceiling[x.name] - x.used - x.idle
		message += "the guarantees of other queues leave " + text(left)
		return Cause{Reason: tracking.QueueLimit, Message: message}
	}
	message += fmt.Sprintf("the queue %s allows %s", x.queue.Name, x.queue.Capability.Text(x.name))
	if x.used > 0 {
		message += " and uses " + text(x.used)
	}
	if x.asked > 0 {
		message += ", and keeps " + text(x.asked) + " for gangs that wait for nodes"
	}
	return Cause{Reason: tracking.QueueLimit, Message: message}
}

// excessOf judges a batch both now and once the claimants have started.
func (d *decision) excessOf(e *entry, b Batch) excess {
	over := e.queue.exceeded(b.Demands, nil)
	if !over.isSet() && len(d.claims) > 0 {
		return e.queue.exceeded(b.Demands, d.settled)
	}
	return over
}

// exceeded returns the nearest limit above a leaf that has no room for the demands.
func (q *queue) exceeded(demands []fit.Demand, use usage) excess {
	for level := q; level != nil; level = level.parent {
		if over := level.exceededBy(q, demands, use); over.isSet() {
			return over
		}
	}
	return excess{}
}

// exceededBy judges demands of a leaf by this queue's own limits.
func (q *queue) exceededBy(leaf *queue, demands []fit.Demand, use usage) excess {
	for _, name := range q.limited {
		over := excess{queue: q, name: name, needed: need(demands, name), used: use.of(q, name)}
		if over.needed == 0 {
			continue
		}
		if capability, listed := q.Capability[name]; listed && over.used+q.asked[name]+over.needed > capability {
			over.asked = q.asked[name]
			return over
		}
		over.idle = q.idleGuarantees(name, use, leaf, over.needed)
		if over.idle == 0 || over.used+over.needed+over.idle <= q.share.Ceiling[name] {
			continue
		}
		// What fills a guarantee takes nothing from anyone, even where others have too much.
		if over.needed+over.idle > q.idleGuarantees(name, use, leaf, 0) {
			return over
		}
	}
	return excess{}
}

// idleGuarantees is what the queue's members would keep and not use, if a leaf used so much more.
func (q *queue) idleGuarantees(name corev1.ResourceName, use usage, leaf *queue, more int64) (idle int64) {
	for _, member := range q.guaranteed {
		kept := member.share.Kept[name]
		used := use.of(member, name)
		if leaf.isUnder(member) {
			used += more
		}
		// Children keep no more from those outside than their parent may.
		idle += max(kept-used, min(kept, member.idleGuarantees(name, use, leaf, more)))
	}
	return idle
}

// overCapability returns a capability that the demands would break even if nothing ran.
func (q *queue) overCapability(demands []fit.Demand) excess {
	for ; q != nil; q = q.parent {
		if len(q.Capability) == 0 {
			continue
		}
		for _, name := range q.Capability.Names() {
			if needed := need(demands, name); needed > q.Capability[name] {
				return excess{queue: q, name: name, needed: needed}
			}
		}
	}
	return excess{}
}

// everExceeded is the cause of demands that a leaf's limits never have room for.
// Those that the whole cluster has no room for get their cause from the nodes.
func (q *queue) everExceeded(demands []fit.Demand, total fit.Amounts) Cause {
	if over := q.overCapability(demands); over.isSet() {
		return over.cause()
	}
	for level := q; level != nil; level = level.parent {
		for _, name := range level.limited {
			needed := need(demands, name)
			if ceiling := q.share.Ceiling[name]; needed > ceiling && needed <= total[name] {
				idle := level.share.Ceiling[name] - ceiling
				if idle > 0 {
					return excess{queue: level, name: name, needed: needed, idle: idle}.cause()
				}
			}
		}
	}
	return Cause{}
}
