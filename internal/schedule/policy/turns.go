package policy

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"time"
)

// enqueue puts a gang in its queue's line. A placed gang that has lost a required seat is served at once.
func (d *decision) enqueue(e *entry) {
	if e.placed() {
		if len(e.Required.Demands) > 0 {
			d.release(e)
			d.spendingSums(e, func() { d.reseat(e) })
		}
		e.grow()
		if len(e.wanted.sets) == 0 {
			d.settleAsk(e)
		}
		return
	}
	q := e.queue
	q.waiting = append(q.waiting, e)
	if e.Rank > 0 {
		q.ranks = append(q.ranks, e.Rank)
	}
	if d.goFirst[e.Key] {
		q.goFirst++
	}
}

// grow puts a gang that has its minimum in line for its extras.
func (e *entry) grow() {
	if e.result.Cause.isSet() || len(e.Extras) == 0 {
		return
	}
	e.wanted = extrasLeft{sets: slices.Clone(e.Extras)}
	at, _ := slices.BinarySearchFunc(e.queue.growing, e, byStanding)
	e.queue.growing = slices.Insert(e.queue.growing, at, e)
}

// takeTurns serves one gang, or some pods above a minimum, of whichever queue is next, until all have had their turn.
func (d *decision) takeTurns() {
	d.lineUp(d.root)
	for d.root.hasTurn() {
		leaf := d.root
		for len(leaf.members) > 0 {
			leaf = leaf.line[0]
		}
		e := leaf.next()
		seats := len(e.result.Seats)
		d.serveNext(leaf)
		for q := leaf; q.parent != nil; q = q.parent {
			if !q.hasTurn() {
				heap.Pop(&q.parent.line)
				continue
			}
			if len(e.result.Seats) > seats {
				q.turn.saturation = q.share.Saturation(d.settled.allOf(q))
			}
			q.updateTurn()
			heap.Fix(&q.parent.line, 0)
		}
	}
}

func (d *decision) lineUp(q *queue) {
	for _, member := range q.members {
		d.lineUp(member)
		if member.hasTurn() {
			member.turn.saturation = member.share.Saturation(d.settled.allOf(member))
			member.updateTurn()
			q.line = append(q.line, member)
		}
	}
	heap.Init(&q.line)
}

func (q *queue) hasTurn() bool { return len(q.line) > 0 || q.next() != nil }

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
		d.release(e)
		d.spendingSums(e, func() { d.seatSomeExtras(e) })
		if len(e.wanted.sets) == 0 {
			q.growing = q.growing[1:]
			d.settleAsk(e)
		}
		return
	}
	q.waiting = q.waiting[1:]
	if e.Rank > 0 {
		q.ranks = q.ranks[1:]
	}
	if d.goFirst[e.Key] {
		q.goFirst--
	}
	if e.Claim == nil {
		d.serveWaiting(e)
	} else if !e.result.Placed && q.head == nil {
		d.blockFIFO(e)
	}
	e.grow()
}

// turn is what orders a queue among its siblings. A parent has that of its next member, and its own saturation.
type turn struct {
	goesFirst bool
	priority  int32
	// rank keeps a reservation with its holder. Shares swing as small gangs come and go, and would starve a large one.
	rank       int32
	saturation float64
	queuedAt   time.Time
}

func (q *queue) updateTurn() {
	next := turn{goesFirst: q.goFirst > 0, rank: math.MaxInt32}
	if len(q.members) > 0 {
		next = q.line[0].turn
	} else {
		next.queuedAt = q.next().QueuedAt
	}
	if len(q.ranks) > 0 {
		next.rank = slices.Min(q.ranks)
	}
	next.priority = cmp.Or(q.Priority, next.priority)
	next.saturation = q.turn.saturation
	q.turn = next
}

// turns is a heap of queues.
type turns []*queue

func (t turns) Len() int { return len(t) }

func (t turns) Less(i, j int) bool {
	a := t[i].turn
	b := t[j].turn
	switch {
	case a.goesFirst != b.goesFirst:
		return a.goesFirst
	case a.priority != b.priority:
		return a.priority > b.priority
	case a.rank != b.rank:
		return a.rank < b.rank
	case a.saturation != b.saturation:
		return a.saturation < b.saturation
	default:
		return cmp.Or(a.queuedAt.Compare(b.queuedAt), cmp.Compare(t[i].Name, t[j].Name)) < 0
	}
}

func (t turns) Swap(i, j int) { t[i], t[j] = t[j], t[i] }

func (t *turns) Push(q any) { *t = append(*t, q.(*queue)) }

func (t *turns) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}
