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
	// lasting is set if it has refusals and a damaged ledger.
	lasting bool
	// sharing is set if it has a tree of queues, priorities and evictions. If it is plain, little stands in their way.
	sharing, plain bool
	// memory is set if its nodes, queues and jobs have that second resource.
	memory bool
	// racks is set if its nodes have racks, and its jobs ask to be close.
	racks bool
	// autoscales is set if it has an autoscaler, and queues that use it.
	autoscales bool
	nodes      []string
	// devices is set if its jobs claim devices, and extended if their class also serves an extended resource.
	devices, extended bool
	// filling is set while a job is drawn that is to fill the cluster.
	filling bool
	// cpus is the size that the cluster of such a seed starts with.
	cpus      int
	slowWatch string
	jobs      []string
	// loadTests is the share of LoadTests among its gangs.
	loadTests float64
	// workloads is the share of its jobs that operators run, through PodGroups.
	workloads float64
	// parents is set if its jobs are those that make other jobs, and jobSets if they are JobSets.
	parents, jobSets bool
}

// machinery is what every seed has. The weights of the other moves vary: a seed with few
// sorts of fault gets deeper into each than one with all of them.
var (
	progress = []move{
		{name: "step", weight: 400, line: (*explorer).stepLine},
		{name: "deliver", weight: 200, line: (*explorer).deliverLine},
		stockMove,
	}
	stockMove = move{
		name:   "stock",
		weight: 40,
		line:   func(e *explorer) string { return fmt.Sprint("stock ", e.IntN(8)) },
	}
	machinery = slices.Concat(progress, []move{
		{name: "land", weight: 15, line: func(e *explorer) string { return fmt.Sprint("land ", e.IntN(4)) }},
		{name: "wait", weight: 40, line: (*explorer).waitLine},
		{name: "finish listing", weight: 60, line: func(e *explorer) string {
			return when(e.leader != nil && !e.leader.engine.Synced(), "deliver all")
		}},
		{name: "boot", weight: 100, line: func(e *explorer) string {
			return fmt.Sprint("boot ", pick(e, 0, 1+e.IntN(20)))
		}},
	})
	upsets = []move{
		{name: "run", weight: 3, line: always("run")},
		{name: "crash", weight: 3, line: func(e *explorer) string { return when(e.busy(), "crash") }},
		{name: "depose", weight: 4, line: func(e *explorer) string { return when(e.busy(), "depose") }},
		{name: "drop-watch", weight: 1, line: func(e *explorer) string { return "drop-watch " + e.plural() }},
		{name: "expire-watch", weight: 3, line: func(e *explorer) string { return "expire-watch " + e.plural() }},
	}
)

var jobNames = []string{"a", "b", "c", "d", "e", "f", "g", "h"}

func pick[T any](e *explorer, choices ...T) T { return choices[e.IntN(len(choices))] }

func (e *explorer) chance(p float64) bool { return e.Float64() < p }

// plural picks a watch that has something to deliver. A seed's slow watch falls far behind the others.
func (e *explorer) plural() string {
	const anyOther = "services"
	if e.leader == nil {
		return anyOther
	}
	pending := slices.DeleteFunc(slices.Clone(e.leader.watches), func(s *watch) bool { return !e.pending(s) })
	if len(pending) == 0 {
		return anyOther
	}
	name := nameOf(pick(e, pending...).resource)
	if name == e.slowWatch && e.chance(0.9) {
		return anyOther
	}
	return name
}

func (e *explorer) deliverLine() string { return fmt.Sprint("deliver ", e.plural(), " ", 1+e.IntN(6)) }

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
		nodes: nodeNames[:3],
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
	if seed%parentShare == parentShare-1 {
		return e.withParents(add)
	}
	e.guards = e.chance(0.15)
	if e.guards {
		e.slowWatch = pick(e, "", "pods", "nodes", "nodes", "poddisruptionbudgets", "podguards")
		add(slices.Concat(progress, drainMoves), 4, 8)
		add(slices.Concat(upsets, guardMoves), 0, 4, 12)
		return e
	}
	add(kubeletMoves, 2, 6, 12)
	add(slices.Concat(upsets, userMoves, jobMoves), 0, 0, 0, 4, 12)
	e.gangs = e.chance(0.6)
	e.slowWatch = pick(e, "", "pods", "pods", "jobs", "vcjobs", "gangs", "nodes")
	e.jobs = jobNames[:2]
	// A seed's cost grows with its jobs, and most races need only two.
	if e.chance(0.12) {
		e.jobs = jobNames[:3+e.IntN(len(jobNames)-2)]
	}
	e.lasting = e.chance(0.15)
	if e.lasting {
		add(lastingMoves, 0, 8, 24)
	}
	e.sharing = e.gangs && e.chance(0.3)
	if e.sharing {
		e.memory = e.chance(0.3)
		e.plain = e.chance(0.55)
		// A claim needs one job to fill the cluster, and a third can want the same room.
		e.jobs = jobNames[:max(len(e.jobs), 3+e.IntN(2))]
		add(contestMoves, 4, 12)
		add(sharingMoves, 0, 0, 4, 12)
	}
	e.racks = e.gangs && e.chance(0.35)
	if e.racks {
		e.nodes = nodeNames
		add(rackMoves, 0, 0, 4)
	}
	if e.gangs {
		e.loadTests = pick(e, 0, 0, 0, 0.5, 1)
		add(gangMoves, 0, 0, 4, 12)
		// Each pod of a gang takes several more writes.
		add(progress, 8)
		e.workloads = pick(e, 0, 0, 0, 0.5, 0.5, 1)
	}
	if e.gangs && seed%deviceShare == 1 {
		e.withDevices(add)
	}
	if e.workloads > 0 {
		e.slowWatch = pick(e, e.slowWatch, e.slowWatch, "podgroups")
		add(groupMoves, 0, 4, 12)
		add([]move{stockMove}, 8, 16)
	}
	e.autoscales = e.gangs && e.chance(0.25)
	if e.autoscales {
		add(autoscaleMoves, 0, 4, 12)
		add([]move{stockMove}, 8, 16)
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
	jobs := len(e.jobs)
	switch {
	case e.guards:
		lines = e.guardLines()
	case e.sharing:
		return e.sharingOpening()
	case e.parents:
		lines = append(e.clusterLines(), e.linesForParents()...)
	case e.gangs:
		lines = append(e.clusterLines(), e.autoscaleLines()...)
	case !e.lasting:
		// Jobs without gangs hardly meet, so one name is left for a later job or a copy.
		jobs--
	}
	for _, text := range lines {
		moves = append(moves, move{name: "set up", line: always(text)})
	}
	return append(moves, slices.Repeat([]move{createJob}, jobs)...)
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
	try(move{name: "pause", line: always("pause")})
	for _, m := range e.opening() {
		try(m)
	}
	length := 50 + e.IntN(450)
	for tries := 0; len(lines) < length && tries < 10*length && e.failure == nil; tries++ {
		try(e.nextMove())
	}
	if len(e.policies)+len(e.damaged) > 0 && e.failure == nil {
		try(move{name: bystanders, line: always(bystanders)})
	}
	e.Reached[fmt.Sprint("move set up ", len(e.jobs), " jobs")]++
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
	ofJobs := slices.Concat(kubeletMoves, userMoves, jobMoves, gangMoves, contestMoves, sharingMoves, lastingMoves)
	ofOthers := slices.Concat(groupMoves, rackMoves, deviceMoves, autoscaleMoves, drainMoves, guardMoves)
	ofParents := slices.Concat(parentMoves, jobSetMoves)
	for _, m := range slices.Concat(machinery, upsets, ofJobs, ofOthers, ofParents) {
		names = append(names, "move "+m.name)
	}
	return names
}
