package engine

import (
	"time"

	"muster.dev/muster/internal/core/plan"
)

// echo is one of our writes, by which the watch is timed.
type echo struct {
	version string
	since   time.Time
}

func (s *store) awaitsEcho() bool { return s.echo.version != "" && newer(s.echo.version, s.reached) }

func (s *store) expectEcho(version string, now time.Time) {
	if !s.awaitsEcho() {
		s.echo = echo{version: version, since: now}
	}
}

// Lag returns how long the watch of a resource has so far failed to show a write of ours, which is at most how late it
// is.
func (e *Engine) Lag(resource *plan.Resource) time.Duration {
	e.view.mu.Lock()
	defer e.view.mu.Unlock()
	if s := e.view.stores[resource]; s.awaitsEcho() {
		return e.config.Now().Sub(s.echo.since)
	}
	return 0
}
