package admission

import (
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/policy"
)

const (
	// longLine is how many gangs must wait before their causes may lag.
	longLine = 8
	// restTime is how long the line counts as moving after a placement, whose stored time is cut to whole seconds.
	restTime = 1500 * time.Millisecond
)

// line is how the waiting gangs are getting on. In a long line that moves, each gang is at the front only for a
// moment, and saying so would cost two writes that nobody has time to read.
type line struct {
	// movingUntil is zero if the line is short or at rest.
	movingUntil time.Time
	// front is the age of the oldest gang that has just been placed. An older one that still waits is not moving.
	front time.Time
	// contested is set if several queues wait, so that a reservation must be stored to keep its turn.
	contested bool
}

func lineOf(s plan.Snapshot, gangs []*parsedGang, outcomes []policy.Outcome) line {
	var l line
	var queue string
	waiting := 0
	for i, g := range gangs {
		r := g.request
		if g.short {
			l.contested = l.contested || (waiting > 0 && r.Queue != queue)
			queue = r.Queue
			waiting++
		}
		until := r.PlacedAt.Add(restTime)
		if outcomes[i].Placed {
			until = s.Now.Truncate(time.Second).Add(restTime)
		}
		if !until.After(s.Now) {
			continue
		}
		if l.movingUntil.IsZero() || r.QueuedAt.Before(l.front) {
			l.front = r.QueuedAt
		}
		if until.After(l.movingUntil) {
			l.movingUntil = until
		}
	}
	if waiting < longLine {
		return line{}
	}
	return l
}

// carries reports whether a gang moves with the line.
func (l line) carries(g *parsedGang) bool {
	return !l.movingUntil.IsZero() && !g.request.QueuedAt.Before(l.front)
}
