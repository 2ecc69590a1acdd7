package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"muster.dev/muster/internal/verify/faults"
	"muster.dev/muster/test/script"
)

// explorer writes a script at random, line by line, as it is being carried out.
type explorer struct {
	*World
	*rand.Rand
	mix   faults.Mix
	moves []move
	total int
	// gangs is set if the seed has nodes and queues, and guards if it has a PodGuard in place of jobs.
	gangs, guards bool
	slowWatch     string
	// loadTests is the share of LoadTests among its gangs.
	loadTests float64
}

// move is a sort of line. It returns "" if there is nothing to do it to.
type move struct {
	name   string
	weight int
	line   func(*explorer) string
}

// machinery is what every seed has. The weights of the rest vary: a seed with few sorts
// of trouble gets deeper into each than one with all of them.
var (
	machinery = []move{
		{name: "step", weight: 400, line: (*explorer).stepLine},
		{
			name:   "deliver",
			weight: 200,
			line:   func(e *explorer) string { return fmt.Sprint("deliver ", e.plural(), " ", 1+e.IntN(6)) },
		},
		{name: "stock", weight: 40, line: func(e *explorer) string { return fmt.Sprint("stock ", e.IntN(8)) }},
		{name: "land", weight: 15, line: func(e *explorer) string { return fmt.Sprint("land ", e.IntN(4)) }},
		{name: "wait", weight: 40, line: (*explorer).waitLine},
		{
			name:   "finish listing",
			weight: 60,
			line:   func(e *explorer) string { return when(e.leader != nil && !e.leader.engine.Synced(), "deliver all") },
		},
		{
			name:   "boot",
			weight: 100,
			line:   func(e *explorer) string { return fmt.Sprint("boot ", pick(e, 0, 1+e.IntN(20))) },
		},
	}
	upsets = []move{
		{name: "run", weight: 3, line: func(*explorer) string { return "run" }},
		{name: "crash", weight: 3, line: func(e *explorer) string { return when(e.busy(), "crash") }},
		{name: "depose", weight: 4, line: func(e *explorer) string { return when(e.busy(), "depose") }},
		{name: "drop-watch", weight: 1, line: func(e *explorer) string { return "drop-watch " + e.plural() }},
		{name: "expire-watch", weight: 3, line: func(e *explorer) string { return "expire-watch " + e.plural() }},
	}
)

func pick[T any](e *explorer, choices ...T) T { return choices[e.IntN(len(choices))] }

func (e *explorer) chance(p float64) bool { return e.Float64() < p }

func (e *explorer) plural() string {
	if e.leader != nil {
		if pending := slices.DeleteFunc(
			slices.Clone(e.leader.watches),
			func(s *watch) bool { return !e.pending(s) },
		); len(
			pending,
		) > 0 {
			// A seed's slow watch falls far behind the others.
			if name := nameOf(pick(e, pending...).resource); name != e.slowWatch || e.chance(0.1) {
				return name
			}
		}
	}
	return "services"
}

func (e *explorer) stepLine() string {
	return fmt.Sprint("step ", e.IntN(24), " ", e.mix.Pick(e.Float64(), requestFaults...))
}

func (e *explorer) busy() bool { return len(e.passes) > 0 }

func (e *explorer) waitLine() string {
	_, timed := e.leader.nextTimer()
	return when(timed || e.chance(0.1), "wait "+pick(e, "20ms", "20ms", "200ms", "1s", "11s", "45s"))
}

func newExplorer(seed uint64) *explorer {
	e := &explorer{
		World: New(),
		Rand:  rand.New(rand.NewPCG(seed, 0)),
		mix:   faults.Mix{Rates: map[faults.Name]float64{}},
	}
	for _, fault := range requestFaults {
		e.mix.Rates[fault] = pick(e, 0, 0, 0.04, 0.14)
		if fault == faults.Crash {
			e.mix.Rates[fault] /= 4
		}
	}
	add := func(moves []move, factors ...int) {
		for _, m := range moves {
			m.weight *= pick(e, factors...)
			e.moves = append(e.moves, m)
			e.total += m.weight
		}
	}
	add(machinery, 2, 8, 8, 16)
	e.guards = e.chance(0.15)
	if e.guards {
		e.slowWatch = pick(e, "", "pods", "nodes", "nodes", "poddisruptionbudgets", "podguards")
		add(slices.Concat(machinery[:3], drainMoves), 4, 8)
		add(slices.Concat(upsets, guardMoves), 0, 4, 12)
		return e
	}
	add(kubeletMoves, 2, 6, 12)
	add(slices.Concat(upsets, userMoves, jobMoves), 0, 0, 0, 4, 12)
	e.gangs, e.slowWatch = e.chance(0.6), pick(e, "", "pods", "pods", "jobs", "vcjobs", "gangs", "nodes")
	if e.gangs {
		e.loadTests = pick(e, 0, 0, 0, 0.5, 1)
		add(gangMoves, 0, 0, 4, 12)
		// Each pod of a gang takes several more writes.
		add(machinery[:3], 8)
	}
	return e
}

func (e *explorer) nextMove() move {
	n := e.IntN(e.total)
	for _, m := range e.moves {
		n -= m.weight
		if n < 0 {
			return m
		}
	}
	panic("the weights do not add up")
}

// opening is the moves that a seed starts with.
func (e *explorer) opening() (moves []move) {
	var lines []string
	jobs := []move{createJob}
	switch {
	case e.guards:
		lines = e.guardLines()
		jobs = nil
	case e.gangs:
		lines = e.clusterLines()
		jobs = append(jobs, createJob)
	}
	for _, text := range lines {
		moves = append(moves, move{name: "set up", line: func(*explorer) string { return text }})
	}
	return append(moves, jobs...)
}

// Run is what a seed led to.
type Run struct {
	Lines   []script.Line
	Reached map[string]int
	// Failure is nil if every promise held.
	Failure *Failure
	// Ended is the virtual time at the end, and Writes the length of the history.
	Ended  time.Time
	Writes int
}

// Explore runs the simulation that a seed stands for.
func Explore(seed uint64) Run {
	e := newExplorer(seed)
	defer e.close()
	var lines []script.Line
	try := func(m move) {
		text := m.line(e)
		if text == "" {
			return
		}
		line := script.Parse(text)
		mattered, err := e.attempt(line)
		if errors.Is(err, script.ErrBadLine) {
			panic(fmt.Errorf("%s: %w", line, err))
		}
		if mattered {
			lines = append(lines, line)
			e.Reached["move "+m.name]++
		}
	}
	try(move{name: "pause", line: func(*explorer) string { return "pause" }})
	for _, m := range e.opening() {
		try(m)
	}
	for tries, length := 0, 50+e.IntN(450); len(lines) < length && tries < 10*length && e.failure == nil; tries++ {
		try(e.nextMove())
	}
	return e.result(lines)
}

// attempt reports whether a line belongs in the script. Even a refused create can leave a charge on a quota.
func (w *World) attempt(line script.Line) (mattered bool, err error) {
	writes := len(w.log)
	err = w.Do(line)
	return err == nil || w.failure != nil || len(w.log) > writes, err
}

func (w *World) result(lines []script.Line) Run {
	if w.failure == nil {
		_ = w.finish()
	}
	return Run{Lines: lines, Reached: w.Reached, Failure: w.failure, Ended: w.now, Writes: len(w.log)}
}

// Replay runs a script and skips the lines that cannot be carried out. trace may be nil.
func Replay(lines []script.Line, trace func(string, ...any)) Run {
	w := New()
	defer w.close()
	w.Trace = trace
	var done []script.Line
	for _, line := range lines {
		if w.failure != nil {
			break
		}
		if mattered, _ := w.attempt(line); mattered {
			done = append(done, line)
		}
	}
	return w.result(done)
}

// Moves returns the names under which Run.Reached counts each sort of line.
func Moves() (names []string) {
	for _, m := range slices.Concat(machinery, upsets, kubeletMoves, userMoves, jobMoves, gangMoves, drainMoves, guardMoves) {
		names = append(names, "move "+m.name)
	}
	return names
}
