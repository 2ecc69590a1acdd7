package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
)

// settle decides until nothing changes, and checks the result against naive twins.
func (w *world) settle() (Decision, error) {
	for range 2*len(w.gangs) + 2 {
		d, changed := w.decide()
		if err := w.checkNoOverbooking(); err != nil {
			return d, err
		}
		if !changed {
			return d, errors.Join(w.checkNothingIdles(d), w.checkFirstStart(d))
		}
	}
	return Decision{}, errors.New("the decisions never come to rest")
}

func (w *world) checkNoOverbooking() error {
	left := w.roomBeside(everyGang)
	for _, byName := range []map[string]fit.Amounts{left.nodes, left.queues} {
		for name, free := range byName {
			if slices.Min(slices.Collect(maps.Values(free))) < 0 {
				return fmt.Errorf("%s is overbooked: %v", name, free)
			}
		}
	}
	for _, g := range w.gangs {
		if len(g.Pods) != 0 && len(g.Pods) != g.size {
			return fmt.Errorf("%s has %d of its %d seats", g.Key.Name, len(g.Pods), g.size)
		}
	}
	return nil
}

// checkNothingIdles looks for a gang that fits both now and beside every reservation that it would outlast.
func (w *world) checkNothingIdles(d Decision) error {
	for i, g := range w.gangs {
		if g.placed() {
			continue
		}
		if !d.Outcomes[i].Cause.isSet() {
			return fmt.Errorf("%s waits without a cause", g.Key.Name)
		}
		left := w.roomBeside(everyGang)
		for _, r := range d.Reservations {
			endsInTime := g.Duration > 0 && !w.now.Add(g.Duration).After(r.Start)
			if r.Holder != g.Key && !endsInTime {
				w.leaveRoomFor(r, left)
			}
		}
		if left.holds(g) {
			return fmt.Errorf("%s could start, and %s", g.Key.Name, d.Outcomes[i].Cause.Message)
		}
	}
	return nil
}

func (w *world) leaveRoomFor(r Reservation, left freeRoom) {
	holder := w.find(r.Holder)
	later := w.roomBeside(func(g *testGang) bool { return !slices.Contains(r.Awaited, g.Key) })
	for _, seat := range r.Seats {
		later.nodes[seat.Node].Add(seat.Shape.Needs, -1)
	}
	if r.Start.IsZero() {
		later.queues = w.roomBeside(everyGang).queues
	}
	later.queues[holder.Queue].Add(fit.Total(holder.Required.Demands), -1)
	lowerTo(left.queues[holder.Queue], later.queues[holder.Queue])
	for name, free := range left.nodes {
		lowerTo(free, later.nodes[name])
		if r.BarsNodes && w.nodes[name].Covers(holder.shape.Needs) {
			lowerTo(free, nil)
		}
	}
}

// checkFirstStart compares the first reservation with the earliest end after which its holder fits.
func (w *world) checkFirstStart(d Decision) error {
	if len(d.Reservations) == 0 {
		return nil
	}
	var earliest plan.Plan
	for _, last := range w.gangs {
		at := last.PlacedAt.Add(last.Duration)
		stays := func(g *testGang) bool { return g.Duration == 0 || g.PlacedAt.Add(g.Duration).After(at) }
		if last.placed() && last.Duration > 0 && w.roomBeside(stays).holds(w.find(d.Reservations[0].Holder)) {
			earliest.RecheckBy(at)
		}
	}
	if r := d.Reservations[0]; !r.Start.Equal(earliest.Recheck) {
		return fmt.Errorf("%s is reserved for %s, and would fit at %s", r.Holder.Name, r.Start, earliest.Recheck)
	}
	return nil
}

// play runs up to 50 gangs, while a small gang comes for each that ends.
func (w *world) play() (reservationsKept int, err error) {
	var first []*testGang
	for range 1 + w.IntN(50) {
		first = append(first, w.submit(1+w.IntN(8)))
	}
	empty := w.roomBeside(noGang)
	starves := func(g *testGang) bool { return !g.placed() && empty.holds(g) }
	promised := map[*testGang]time.Time{}
	for step := 0; slices.ContainsFunc(first, starves); step++ {
		d, err := w.settle()
		if err != nil {
			return 0, err
		}
		for g, start := range promised {
			if !g.placed() && !start.After(w.now) {
				return 0, fmt.Errorf("%s was delayed past its reservation", g.Key.Name)
			}
		}
		// A higher priority may come at any time, and so may starve a gang.
		if !w.ranked && len(d.Reservations) > 0 && !d.Reservations[0].Start.IsZero() {
			promised[w.find(d.Reservations[0].Holder)] = d.Reservations[0].Start
		}
		if step == 2000 || (!w.advance() && slices.ContainsFunc(first, starves)) {
			return 0, fmt.Errorf("%s starves", first[slices.IndexFunc(first, starves)].Key.Name)
		}
		for !w.ranked && len(w.gangs) < 50 {
			if g := w.submit(1); !empty.holds(g) {
				w.gangs = w.gangs[:len(w.gangs)-1]
			}
		}
	}
	return len(promised), nil
}

func TestDecisionsAgreeWithNaiveTwins(t *testing.T) {
	kept := 0
	for seed := range uint64(100) {
		reservations, err := newWorld(seed).play()
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
		kept += reservations
	}
	if kept < 100 {
		t.Errorf("only %d reservations were put to the test", kept)
	}
}
