package policy

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// enqueue puts a gang in its queue's line. A placed gang that has lost a required seat is served at once.
func (d *decision) enqueue(e *entry) {
	if e.placed() {
		d.reseat(e)
		e.grow()
		return
	}
	e.queue.waiting = append(e.queue.waiting, e)
	if e.Rank > 0 {
		e.queue.ranks = append(e.queue.ranks, e.Rank)
	}
}

// grow puts a gang that has its minimum in line for its extras.
func (e *entry) grow() {
	if e.Cause.isSet() || len(e.Extras) == 0 {
		return
	}
	e.wanted = extrasLeft{sets: slices.Clone(e.Extras)}
	at, _ := slices.BinarySearchFunc(e.queue.growing, e, byStanding)
	e.queue.growing = slices.Insert(e.queue.growing, at, e)
}

// takeTurns serves one gang, or some pods above a minimum, of whichever queue is next, until all have had their turn.
func (d *decision) takeTurns() {
	var line turns
	for _, q := range d.queues {
		if q.next() != nil {
			q.updateShare(d.capacity)
			line = append(line, q)
		}
	}
	heap.Init(&line)
	for len(line) > 0 {
		q := line[0]
		e := q.next()
		seats := len(e.Seats)
		d.serveNext(q)
		if len(e.Seats) > seats {
			q.updateShare(d.capacity)
		}
		if q.next() == nil {
			heap.Pop(&line)
		} else {
			heap.Fix(&line, 0)
		}
	}
}

func (q *queue) next() *entry {
	switch {
	case len(q.waiting) > 0:
		return q.waiting[0]
	case len(q.growing) > 0:
		return q.growing[0]
	default:
		return nil
	}
}

func (d *decision) serveNext(q *queue) {
	e := q.next()
	if len(q.waiting) == 0 {
		d.seatSomeExtras(e)
		if len(e.wanted.sets) == 0 {
			q.growing = q.growing[1:]
		}
		return
	}
	q.waiting = q.waiting[1:]
	if e.Rank > 0 {
		q.ranks = q.ranks[1:]
	}
	e.Cause = d.admit(e)
	e.grow()
}

func (q *queue) rank() int32 {
	if len(q.ranks) == 0 {
		return math.MaxInt32
	}
	return slices.Min(q.ranks)
}

// turns is a heap of queues.
type turns []*queue

func (t turns) Len() int { return len(t) }

// Less keeps a reservation with its holder. Shares swing as small gangs come and go, and would starve a large one.
func (t turns) Less(i, j int) bool {
	a := t[i]
	b := t[j]
	switch {
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	case a.rank() != b.rank():
		return a.rank() < b.rank()
	case a.share != b.share:
		return a.share < b.share
	default:
		return cmp.Or(a.next().QueuedAt.Compare(b.next().QueuedAt), cmp.Compare(a.name, b.name)) < 0
	}
}

func (t turns) Swap(i, j int) { t[i], t[j] = t[j], t[i] }

func (t *turns) Push(q any) { *t = append(*t, q.(*queue)) }

func (t *turns) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}
