package policy

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"muster.dev/muster/internal/schedule/fit"
)

// future moves the cluster back and forth through the ends of some gangs, at the cost of their pods.
type future struct {
	cluster *fit.Cluster
	order   []*entry
	present fit.Checkpoint
	// before has the state before each end that has happened.
	before []fit.Checkpoint
}

// foresee starts at the moment when the pods that are leaving have gone, and the claimants have come.
// The caller must close the result.
func (d *decision) foresee(order []*entry) *future {
	f := &future{cluster: d.cluster, order: order, present: d.cluster.Checkpoint()}
	d.moveBeyondClaims(nil)
	return f
}

// moveTo makes so many of the gangs have ended.
func (f *future) moveTo(ended int) {
	if ended < len(f.before) {
		f.cluster.Rollback(f.before[ended])
		f.before = f.before[:ended]
	}
	for _, e := range f.order[len(f.before):ended] {
		f.before = append(f.before, f.cluster.Checkpoint())
		for _, o := range e.occupants {
			f.cluster.Remove(o)
		}
	}
}

func (f *future) close() { f.cluster.Rollback(f.present) }

// inOrderOfEnding returns the other gangs that have room. Those with no known end come last, the oldest first.
func (d *decision) inOrderOfEnding(except *entry) []*entry {
	type ending struct {
		gang *entry
		// at is the start of a gang whose end is unknown.
		isKnown bool
		at      time.Time
		place   int
	}
	endings := make([]ending, 0, len(d.placed))
	for i, e := range d.placed {
		if end := e.end(d.Now); e != except {
			endings = append(endings, ending{gang: e, isKnown: !end.IsZero(), at: cmp.Or(end, e.start), place: i})
		}
	}
	slices.SortFunc(endings, func(a, b ending) int {
		switch {
		case a.isKnown == b.isKnown:
			return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.place, b.place))
		case a.isKnown:
			return -1
		default:
			return 1
		}
	})
	order := make([]*entry, len(endings))
	for i := range endings {
		order[i] = endings[i].gang
	}
	return order
}

// timeAfter is when all of some gangs, in the order of their ending, will have ended. It is zero if that is unknown.
func (d *decision) timeAfter(ended []*entry) time.Time {
	if len(ended) == 0 {
		return d.Now
	}
	return ended[len(ended)-1].end(d.Now)
}

// allEndedBy returns the gangs that are needed to end, and those that end by the same time anyway.
func (d *decision) allEndedBy(t time.Time, order []*entry, needed int) []*entry {
	for needed < len(order) && order[needed].endsBy(t, d.Now) {
		needed++
	}
	return order[:needed]
}

// fewestToEnd returns how many gangs must end for another to fit, from a least number on.
// That is mostly small, so the search starts from below.
func (d *decision) fewestToEnd(order []*entry, least int, e *entry) (needed int, fits bool) {
	f := d.foresee(order)
	defer f.close()
	enough := func(ended int) bool {
		f.moveTo(ended)
		return fitsIn(d.cluster, e.Required, e.limits.Exclude)
	}
	low := least
	high := least
	for stride := 1; !enough(high); stride *= 2 {
		if high == len(order) {
			return high, false
		}
		low = high + 1
		high = min(high+stride, len(order))
	}
	return low + sort.Search(high-low, func(n int) bool { return enough(low + n) }), true
}

// fewestForLimit returns how many gangs must end for another to be within its queue's limits.
func fewestForLimit(order []*entry, e *entry) int {
	use := usage{}
	for i, other := range order {
		if !e.queue.exceeded(e.Required.Demands, use).isSet() {
			return i
		}
		use.add(other.queue, other.used, -1)
	}
	return len(order)
}

func nodesOf(gangs []*entry) (names []string) {
	for _, e := range gangs {
		for _, o := range e.occupants {
			if o != nil {
				names = append(names, o.NodeName())
			}
		}
	}
	return names
}
