package main

import (
	"fmt"
	"slices"
	"strings"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/schedule/policy"
	"muster.dev/muster/internal/schedule/virtual"
)

type options struct {
	gangs            int
	seeds, firstSeed uint64
	load             float64
	mix              string
}

// contender is a policy. That of Muster has no function, which leaves the choice to the event loop.
type contender struct {
	name   string
	decide func(policy.Input) policy.Decision
}

// contenders begins with the one that the others' waits are compared with.
var contenders = []contender{
	{name: "First in, first out", decide: fifo},
	{name: "Greedy", decide: greedy},
	{name: "Muster"},
}

// figures are those of one run. Waits are in hours.
type figures struct{ use, medianWait, longestWaitOfLargest float64 }

func printOverload(o options) {
	rig.PrintHeader(
		"Mix",
		"Policy",
		"GPUs in use, %",
		"Median wait, hours",
		"Longest wait of a 256-GPU gang, hours",
		"That wait over first in, first out's",
	)
	for _, m := range mixes {
		if !strings.Contains(m.name, o.mix) {
			continue
		}
		var baseline []figures
		for _, c := range contenders {
			var runs []figures
			for i := range o.seeds {
				runs = append(runs, c.run(m.nodes(), m.jobs(o.firstSeed+i, o)))
			}
			if baseline == nil {
				baseline = runs
			}
			printRuns(m, c, runs, baseline)
		}
	}
}

func printRuns(m mix, c contender, runs, baseline []figures) {
	var use, median, longest, ratio []float64
	for i, run := range runs {
		use = append(use, 100*run.use)
		median = append(median, run.medianWait)
		longest = append(longest, run.longestWaitOfLargest)
		ratio = append(ratio, run.longestWaitOfLargest/baseline[i].longestWaitOfLargest)
	}
	rig.PrintRow(m.name, c.name, spread(use, 1), spread(median, 1), spread(longest, 1), spread(ratio, 2))
}

// spread gives the median of the seeds, and their range.
func spread(values []float64, decimals int) string {
	slices.Sort(values)
	const format = "%.[1]*[2]f (%.[1]*[3]f to %.[1]*[4]f)"
	return fmt.Sprintf(format, decimals, values[len(values)/2], values[0], values[len(values)-1])
}

// run plays all jobs to their end. Use is measured while they arrive, less the first tenth of that time, in which
// the cluster fills.
func (c contender) run(nodes policy.Input, jobs []virtual.Job) (f figures) {
	result := virtual.Run(virtual.Scenario{Input: nodes, Jobs: jobs, Decide: c.decide}, nil)
	to := jobs[len(jobs)-1].Arrival.Sub(epoch).Hours()
	from := to / 10
	var waits []float64
	for i, job := range jobs {
		stint := result.Fates[i].Stints[0]
		hours := min(to, stint.End.Sub(epoch).Hours()) - max(from, stint.Start.Sub(epoch).Hours())
		f.use += float64(job.Demand[gpu]) * max(0, hours) / (clusterGPUs * (to - from))
		wait := stint.Start.Sub(job.Arrival).Hours()
		waits = append(waits, wait)
		if job.Demand[gpu] == largestGang {
			f.longestWaitOfLargest = max(f.longestWaitOfLargest, wait)
		}
	}
	slices.Sort(waits)
	f.medianWait = waits[len(waits)/2]
	return f
}
