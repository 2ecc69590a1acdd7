package admission

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"muster.dev/muster/internal/schedule/fit"
)

// reservation is the claim of the first gang that waits. Others may pass it only where they cannot delay it.
type reservation struct {
	holder request
	// awaited are the gangs that must end first. They may need more pods to get there.
	awaited []*entry
	// start is when the holder will fit, and later is the room at that time, with the holder in it.
	start time.Time
	later *fit.Room
	// barred replaces both if nobody knows when that is: any node of use to the holder may be the next to come free.
	barred map[string]bool
}

// end is when a gang is expected to have ended, or zero if that is unknown or overdue.
func (e *entry) end(now time.Time) time.Time {
	start := now
	if e.Status.PlacedAt != nil {
		start = e.Status.PlacedAt.Time
	}
	if end := start.Add(time.Duration(e.Gang.Spec.ExpectedSeconds) * time.Second); end.After(now) {
		return end
	}
	return time.Time{}
}

// reserve returns nil for a request that would not fit even if all other gangs ended.
func (c *cluster) reserve(r request) *reservation {
	if !c.couldEverFit(r) {
		return nil
	}
	others := c.placedBeside(r)
	never := c.now.AddDate(100, 0, 0)
	slices.SortStableFunc(
		others,
		func(a, b *entry) int { return cmp.Or(a.end(c.now), never).Compare(cmp.Or(b.end(c.now), never)) },
	)
	ended := others[:least(len(others), func(n int) bool { return c.roomAfter(others[:n], r) != nil })]
	start := c.now
	if len(ended) > 0 {
		start = ended[len(ended)-1].end(c.now)
	}
	if start.IsZero() {
		return &reservation{holder: r, awaited: ended, barred: c.room.Usable(r.demands)}
	}
	return &reservation{holder: r, awaited: ended, start: start, later: c.roomAfter(ended, r)}
}

func (c *cluster) placedBeside(r request) []*entry {
	return slices.DeleteFunc(
		slices.Clone(c.all),
		func(e *entry) bool { return e == r.entry || e.Status.PlacedAt == nil },
	)
}

// least returns the first number that is enough, or limit. That is mostly small, so the search starts from below.
func least(limit int, enough func(int) bool) int {
	low := 0
	high := 1
	for high < limit && !enough(high) {
		low = high + 1
		high = 4 * high
	}
	return low + sort.Search(min(high, limit)-low, func(n int) bool { return enough(low + n) })
}

func (c *cluster) couldEverFit(r request) bool {
	likeness := c.room.Likeness(r.demands, fit.Limits{})
	if likeness == "" || r.Status.PlacedAt != nil {
		return c.roomAfter(c.placedBeside(r), r) != nil
	}
	if _, known := c.everFits[likeness]; !known {
		c.everFits[likeness] = c.roomAfter(c.placedBeside(r), r) != nil
	}
	return c.everFits[likeness]
}

// roomAfter returns the room without some gangs and without terminating pods, but with the request, or nil if that does
// not fit.
func (c *cluster) roomAfter(ended []*entry, r request) *fit.Room {
	gone := map[*entry]bool{}
	for _, e := range ended {
		gone[e] = true
	}
	later := c.room.Emptied()
	for _, o := range c.occupants {
		if !gone[o.gang] && o.Pod.DeletionTimestamp == nil {
			later.Add(o.Occupant)
		}
	}
	if _, shortfall := later.Place(r.demands, fit.Limits{}); shortfall != "" {
		return nil
	}
	return later
}

func (v *reservation) limitsFor(r request, now time.Time) (limits fit.Limits, may bool) {
	if end := r.end(now); !end.IsZero() && !end.After(v.start) {
		return fit.Limits{}, true
	}
	both := request{entry: r.entry, demands: slices.Concat(r.demands, v.holder.demands)}
	return fit.Limits{Later: v.later, Barred: v.barred}, r.queue != v.holder.queue || r.queue.overLimit(both) == cause{}
}
