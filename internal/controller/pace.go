package controller

import (
	"sync"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// restFactor keeps one task's decisions to a fifth of a core. A large gang changes
// thousands of times as it starts, and deciding after each change would starve the server next door.
const restFactor = 4

// paced is a reconciler whose decisions are timed.
type paced struct {
	plan.Reconciler
	// took has, by key, how long the last decision took if it found nothing to do.
	took sync.Map
}

func (p *paced) Decide(s plan.Snapshot) plan.Plan {
	start := time.Now()
	decided := p.Reconciler.Decide(s)
	if len(decided.Steps) == 0 || decided.Unhurried {
		p.took.Store(s.Key, time.Since(start))
	}
	return decided
}

// rest returns how long a task should now wait before its next pass.
func (p *paced) rest(key plan.Key) time.Duration {
	took, _ := p.took.LoadAndDelete(key)
	d, _ := took.(time.Duration)
	return restFactor * d
}
