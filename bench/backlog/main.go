// Command backlog shows whether admission's cost grows with the number of gangs that wait. It counts the writes that
// one gang's end causes, and times a queue of Jobs through a small cluster, on a real API server and scheduler.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/cluster"
)

// growth is how many times longer the long backlog is than the short one.
const growth = 10

// experiment measures one figure for a backlog of some length.
type experiment struct {
	// title has a %d for that length.
	title   string
	short   int
	measure func(ctx context.Context, b *bed, length int) (float64, error)
}

func main() {
	runs := flag.Int("runs", 1, "runs of each build")
	waiting := flag.Int("waiting", 200, "count writes with so many gangs waiting, and ten times as many; 0 skips it")
	jobs := flag.Int("jobs", 50, "time so many Jobs, and ten times as many; 0 skips it")
	other := rig.AgainstFlag()
	flag.Parse()
	experiments := []experiment{
		{title: "Writes for a gang's end, with %d waiting", short: *waiting, measure: countWrites},
		{title: "Seconds for %d Jobs", short: *jobs, measure: timeAndListWrites},
	}
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		builds := []rig.Binaries{binaries}
		header := []string{"Measure", "Muster"}
		if *other != "" {
			builds = append(builds, *other)
			header = append(header, rig.OtherBuild)
		}
		rig.PrintHeader(header...)
		for _, e := range experiments {
			if err := e.report(ctx, builds, *runs); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e experiment) report(ctx context.Context, builds []rig.Binaries, runs int) error {
	if e.short == 0 {
		return nil
	}
	short, err := e.printRow(ctx, builds, runs, e.short)
	if err != nil {
		return err
	}
	long, err := e.printRow(ctx, builds, runs, growth*e.short)
	if err != nil {
		return err
	}
	row := []string{"Ratio of those two"}
	for i := range builds {
		row = append(row, fmt.Sprintf("%.2f", long[i]/short[i]))
	}
	rig.PrintRow(row...)
	return nil
}

// printRow returns the median for each build. The builds take turns, on the control plane of the first.
func (e experiment) printRow(ctx context.Context, builds []rig.Binaries, runs, length int) ([]float64, error) {
	figures := make([][]float64, len(builds))
	for range runs {
		for i, build := range builds {
			err := builds[0].OnFreshServer(ctx, func(ctx context.Context, local *cluster.Cluster) error {
				figure, err := e.runOnce(ctx, local, build, length)
				figures[i] = append(figures[i], figure)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	var medians []float64
	row := []string{fmt.Sprintf(e.title, length)}
	for _, ofBuild := range figures {
		medians = append(medians, rig.Median(ofBuild))
		row = append(row, fmt.Sprintf("%.4g", rig.Median(ofBuild)))
	}
	rig.PrintRow(row...)
	return medians, nil
}

func (e experiment) runOnce(ctx context.Context, local *cluster.Cluster, build rig.Binaries, n int) (float64, error) {
	b, err := newBed(ctx, local)
	if err != nil {
		return 0, err
	}
	controller, err := build.StartController(ctx, local.Kubeconfig(), "--leader-elect=false")
	if err != nil {
		return 0, err
	}
	defer controller.Kill()
	// This waits for the controller and the scheduler to start.
	if _, err := timeDrain(ctx, b, 1); err != nil {
		return 0, err
	}
	return e.measure(ctx, b, n)
}

// timeDrain ends each pod as soon as it is bound, and returns the seconds until all Jobs are complete.
func timeDrain(ctx context.Context, b *bed, jobs int) (float64, error) {
	b.instant.Store(true)
	defer b.instant.Store(false)
	start := time.Now()
	if err := b.submit(ctx, jobs); err != nil {
		return 0, err
	}
	_, err := receive(ctx, b.completed, jobs)
	return time.Since(start).Seconds(), err
}

func timeAndListWrites(ctx context.Context, b *bed, jobs int) (float64, error) {
	before, err := b.writesOnceQuiet(ctx)
	if err != nil {
		return 0, err
	}
	seconds, err := timeDrain(ctx, b, jobs)
	if err != nil {
		return 0, err
	}
	after, err := b.writesOnceQuiet(ctx)
	fmt.Fprintf(os.Stderr, "For %d Jobs: %s\n", jobs, rig.List(rig.Since(after, before)))
	return seconds, err
}

// countWrites fills the cluster, and then ends some gangs one by one. Each time, the first in line takes the room.
func countWrites(ctx context.Context, b *bed, waiting int) (float64, error) {
	const ends = 3
	if err := b.submit(ctx, nodes/podsPerJob+waiting); err != nil {
		return 0, err
	}
	running, err := receive(ctx, b.running, nodes)
	if err != nil {
		return 0, err
	}
	before, err := b.writesOnceQuiet(ctx)
	if err != nil {
		return 0, err
	}
	var counts []int
	for _, gang := range byJob(running)[:ends] {
		for _, pod := range gang {
			b.succeed(ctx, pod)
		}
		if _, err := receive(ctx, b.running, podsPerJob); err != nil {
			return 0, err
		}
		after, err := b.writesOnceQuiet(ctx)
		if err != nil {
			return 0, err
		}
		added := rig.Since(after, before)
		fmt.Fprintf(os.Stderr, "With %d waiting: %s\n", waiting, rig.List(added))
		counts = append(counts, controllerWrites(added))
		before = after
	}
	return float64(rig.Median(counts)), nil
}
