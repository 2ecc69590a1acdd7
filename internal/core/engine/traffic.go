package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// busyPasses is how many passes at once mean that requests are competing for the server.
	busyPasses = 3
	// longestYield bounds how far a status can fall behind.
	longestYield = time.Second
)

// traffic lets unhurried plans give way while the engine is busy. By their next turn,
// what they had to report has often gone out with a write that was needed anyway.
type traffic struct {
	passes atomic.Int32
	// deadlines has, by Task, when a plan that is giving way must run.
	deadlines sync.Map
}

func (t *traffic) yield(task Task, unhurried bool, now time.Time) (until time.Time, yields bool) {
	if unhurried && t.passes.Load() >= busyPasses {
		stored, _ := t.deadlines.LoadOrStore(task, now.Add(longestYield))
		until = stored.(time.Time)
		if until.After(now) {
			return until, true
		}
	}
	t.deadlines.Delete(task)
	return time.Time{}, false
}
