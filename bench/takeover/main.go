// Command takeover measures the controller on a large cluster: its memory, and its time from winning the lease to its
// first admission. The API server is real, and needs about 6 GiB at the full size. It runs only on Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/cluster"
)

// nodesPerWaitingJob sets the length of the backlog.
const nodesPerWaitingJob = 50

func main() {
	nodes := flag.Int("nodes", 5000, "nodes, each with 10 pods")
	runs := flag.Int("runs", 3, "takeovers by each build")
	other := rig.AgainstFlag()
	flag.Parse()
	if *nodes < 25*nodesPerCell || *runs < 1 {
		fmt.Fprintln(os.Stderr, "-nodes must be at least 100, so that new jobs find room, and -runs at least 1")
		os.Exit(2)
	}
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		builds := []rig.Binaries{binaries}
		if *other != "" {
			builds = append(builds, *other)
		}
		return binaries.OnFreshServer(ctx, func(ctx context.Context, local *cluster.Cluster) error {
			b, err := newBed(ctx, local)
			if err != nil {
				return err
			}
			cells := *nodes / nodesPerCell
			if err := b.fill(ctx, binaries, cells); err != nil {
				return err
			}
			terms, err := b.takeTurns(ctx, slices.Repeat(builds, *runs))
			if err != nil {
				return err
			}
			report(fmt.Sprintf("%d nodes, %d pods", cells*nodesPerCell, cells*podsPerCell), builds, terms)
			return nil
		})
	})
}

// fill leaves every GPU in use, and a backlog of jobs that wait for them.
func (b *bed) fill(ctx context.Context, binaries rig.Binaries, cells int) error {
	jobUID, err := b.buildFirstCell(ctx, binaries)
	if err != nil {
		return fmt.Errorf("build the first cell: %w", err)
	}
	if err := b.copyFirstCell(ctx, jobUID, cells); err != nil {
		return fmt.Errorf("copy the first cell: %w", err)
	}
	for i := range cells * nodesPerCell / nodesPerWaitingJob {
		if _, err := b.submit(ctx, newGPUJob(fmt.Sprint("waiting-", i))); err != nil {
			return err
		}
	}
	return nil
}

func report(title string, builds []rig.Binaries, terms []term) {
	header := []string{title, "Muster", rig.OtherBuild}
	rig.PrintHeader(header[:1+len(builds)]...)
	row := func(name, format string, measure func(term) float64) {
		cells := []string{name}
		for _, build := range builds {
			own := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.build != build })
			cells = append(cells, fmt.Sprintf(format, rig.MedianOf(own, measure)))
		}
		rig.PrintRow(cells...)
	}
	seconds := func(name string, measure func(term) time.Duration) {
		row(name, "%.2f s", func(t term) float64 { return measure(t).Seconds() })
	}
	mebibytes := func(name string, measure func(term) int64) {
		row(name, "%.0f MiB", func(t term) float64 { return float64(measure(t)) / (1 << 20) })
	}
	seconds("From winning the lease to the first admission", func(t term) time.Duration { return t.first })
	seconds("The controller's CPU in that time", func(t term) time.Duration { return t.cpu })
	seconds("The API server's CPU in that time", func(t term) time.Duration { return t.serverCPU })
	seconds("A later job, from submission to admission", func(t term) time.Duration { return t.later })
	mebibytes("The leader's peak memory", func(t term) int64 { return t.peak })
	mebibytes("Its memory once settled", func(t term) int64 { return t.settled })
	mebibytes("A standby's memory", func(t term) int64 { return t.standby })
}
