package policy

import (
	"fmt"
	"slices"

	"muster.dev/muster/internal/core/tracking"
)

// extrasLeft is the members above a gang's minimum that have yet to have their turn.
type extrasLeft struct {
	sets []Extras
	// passedOver have had their turn, and got no seats.
	passedOver []Extras
	// seated counts the groups that have been given seats. tooMany is a number that did not fit at once, or 0.
	seated, tooMany int
}

// nextBatchSize grows with what the gang has been given. So a large gang needs few turns, and
// no turn takes its queue far past another's share.
func (l *extrasLeft) nextBatchSize() int {
	size := min(l.seated/8, len(l.sets[0].Groups))
	if l.tooMany > 0 {
		size = min(size, l.tooMany/2)
	}
	return max(1, size)
}

// countOf adds up a set's members, which are listed apart where their pods differ.
func (l *extrasLeft) countOf(set string) (members int) {
	for _, extras := range l.sets {
		if extras.Set == set {
			members += len(slices.Concat(extras.Groups...))
		}
	}
	return members
}

// describe takes the reason why the next member of a set has no seat.
func (l *extrasLeft) describe(set, why string) string {
	waiting := l.countOf(set)
	if waiting == 1 {
		return fmt.Sprintf("1 more pod of %s waits; it %s", set, why)
	}
	return fmt.Sprintf("%d more pods of %s wait; the next %s", waiting, set, why)
}

func (l *extrasLeft) nextSet() {
	l.sets = l.sets[1:]
	l.tooMany = 0
}

// seatSomeExtras is one turn of a gang that has its minimum.
func (d *decision) seatSomeExtras(e *entry) {
	left := &e.wanted
	extras := &left.sets[0]
	size := left.nextBatchSize()
	b := Batch{Demands: slices.Clip(extras.With.Demands)}
	b.Add(extras.Set, extras.Shape, slices.Concat(extras.Groups[:size]...))
	b = b.standingOn(e.footing)
	d.prepareFor(e, b)
	explain := d.seatExtras(e, b)
	switch {
	case explain == nil:
		left.seated += size
		extras.Groups = extras.Groups[size:]
		if len(extras.Groups) == 0 {
			left.nextSet()
		}
	case size > 1:
		left.tooMany = size
	default:
		if !e.result.Cause.isSet() {
			e.result.Cause = explain()
			e.result.Cause.Message = left.describe(extras.Set, e.result.Cause.Message)
		}
		left.passedOver = append(left.passedOver, *extras)
		left.nextSet()
	}
}

// seatExtras returns nil if it has seated the batch. Otherwise it returns how to explain that, which can be costly.
func (d *decision) seatExtras(e *entry, b Batch) (explain func() Cause) {
	q := e.queue
	if e.Obstacle.Reason == tracking.QueueForbidden || e.unreadableRules().isSet() {
		return func() Cause { return e.Obstacle }
	}
	for _, cause := range []Cause{Cause(q.Obstacle), d.obstacleToPods(b), q.everExceeded(b.Demands, d.total)} {
		if cause.isSet() {
			return func() Cause { return cause }
		}
	}
	// Extras pass a gang that waits for a quota, since it may be waiting for the end of their own.
	if _, cause := firstOver(d.chargesOfBatch(e, b)); cause.isSet() {
		return func() Cause { return d.whileFew(cause, "waits for a quota") }
	}
	if over := d.excessOf(e, b); over.isSet() {
		return func() Cause { return d.whileFew(over.cause(), "waits for the limit of the queue "+q.Name) }
	}
	if e.paysFromSums(b) {
		if placement, fits := d.cluster.Place(b.Demands, e.limits); fits {
			d.seat(e, b, placement)
			return nil
		}
	}
	if r := d.delayedAtLimit(e, b); r != nil {
		return func() Cause { return d.behind(e, r.holder) }
	}
	if placement, fits := d.placeBesideReservations(e, b); fits {
		d.seat(e, b, placement)
		return nil
	}
	if applying := d.reservationsAgainst(e); len(applying) > 0 {
		return func() Cause { return d.behind(e, applying[0].holder) }
	}
	return func() Cause { return d.noRoom(e, b, "waits for room") }
}
