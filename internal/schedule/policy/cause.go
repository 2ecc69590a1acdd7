package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster.dev/muster/internal/core/tracking"
)

// firstFew is how many causes may quote what is free, and how many may name who is ahead. Those change
// whenever any gang ends, so the rest say neither, and the length of the line costs no writes.
const firstFew = 3

const neverFits = "does not fit on the nodes, even if all other gangs end"

// behind is the cause of a gang that must not pass another.
func (d *decision) behind(e, ahead *entry) Cause {
	if d.named == firstFew {
		return e.queue.inLine
	}
	d.named++
	message := fmt.Sprintf("is behind %s/%s, which waits in the queue %s", ahead.Key.Namespace, ahead.Job, ahead.Queue)
	if pools := d.poolShortage(e, e.Required); pools != "" {
		message += ", and " + pools
	}
	return Cause{Reason: tracking.Queued, Message: message}
}

// whileFew swaps a message whose numbers move for a steady one, after the first few.
func (d *decision) whileFew(cause Cause, steady string) Cause {
	if d.quoted == firstFew {
		return Cause{Reason: cause.Reason, Message: steady}
	}
	d.quoted++
	return cause
}

func (d *decision) noRoom(e *entry, b Batch, steady string) Cause {
	cause := Cause{Reason: d.reasonToWait(e, b)}
	if d.quoted < firstFew {
		cause.Message = d.shortage(e, b)
	}
	return d.whileFew(cause, steady)
}

// reasonToWait tells a gang that finds no room from one that passes over the room of a broken node.
func (d *decision) reasonToWait(e *entry, b Batch) tracking.Reason {
	if len(e.limits.Exclude) > 0 && fitsIn(d.cluster, b, nil) {
		return tracking.NodeRefused
	}
	return tracking.NoRoom
}

// shortage says in numbers why a batch does not fit now.
func (d *decision) shortage(e *entry, b Batch) string {
	if d.memory != nil {
		return "waits for room"
	}
	message := d.poolShortage(e, b)
	if message == "" {
		message = cmp.Or(d.cluster.Explain(b.Demands), "waits for room")
	}
	if len(e.limits.Exclude) > 0 {
		message += "; it stays off " + strings.Join(e.limits.Exclude, ", ")
	}
	if i := slices.IndexFunc(d.askers, func(other *entry) bool { return other.nodesCame > 0 }); i >= 0 {
		message += fmt.Sprintf("; new nodes are kept for %s/%s", d.askers[i].Key.Namespace, d.askers[i].Job)
	}
	if g := d.doubted; g != nil {
		message += fmt.Sprintf("; room is kept for %s/%s, whose Gang cannot be written", g.Key.Namespace, g.Job)
	}
	return message
}

func (d *decision) poolShortage(e *entry, b Batch) string {
	if e.Pools == nil {
		return ""
	}
	var clauses []string
	for _, p := range d.cluster.Pools(b.Demands, e.Pools.Label) {
		if p.Needed > p.Free {
			const format = "pool %s is short by %d: %s needs %d of its nodes, and it has %d free"
			clauses = append(clauses, fmt.Sprintf(format, p.Name, p.Needed-p.Free, e.Pools.Subject, p.Needed, p.Free))
		}
	}
	return strings.Join(clauses, "; ")
}
