// Command gangs times gangs from submission until every pod is bound, on a real API server with 500 nodes.
// It submits them as Volcano Jobs and as PodGroups, and their pods bare to the stock scheduler.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/cluster"
)

type shape struct {
	name        string
	gangs, size int
	// repeats steadies a time that is very short.
	repeats int
}

// side is one way to start the pods.
type side struct {
	name string
	form form
	// build is empty for bare pods.
	build rig.Binaries
	// runs has the time of each shape, for each run.
	runs [][]time.Duration
}

// warmUp waits for the controller and the scheduler to start.
var warmUp = shape{name: "warm-up", gangs: 1, size: 8, repeats: 3}

var allShapes = []shape{
	{name: "1 gang of 8", gangs: 1, size: 8, repeats: 9},
	{name: "100 gangs of 20", gangs: 100, size: 20, repeats: 1},
	{name: "1 gang of 2,000", gangs: 1, size: 2000, repeats: 1},
}

func main() {
	runs := flag.Int("runs", 3, "runs of each side")
	pattern := flag.String("shapes", "", "run only the shapes that match this pattern")
	other := rig.AgainstFlag()
	flag.Parse()
	shapes := slices.DeleteFunc(
		allShapes,
		func(s shape) bool { return !regexp.MustCompile(*pattern).MatchString(s.name) },
	)
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		sides := []*side{
			{name: "Bare pods", form: barePods},
			{name: "Volcano Jobs", form: volcanoJobs, build: binaries},
			{name: "PodGroups", form: podGroups, build: binaries},
		}
		if *other != "" {
			sides = append(sides, &side{name: rig.OtherBuild, form: volcanoJobs, build: *other})
		}
		for range *runs {
			// Taking turns spreads any drift of the machine over all sides.
			for _, s := range sides {
				err := binaries.OnFreshServer(ctx, func(ctx context.Context, local *cluster.Cluster) error {
					return s.measure(ctx, local, shapes)
				})
				if err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
			}
		}
		report(sides, shapes)
		return nil
	})
}

// report takes the first three sides for bare pods, Volcano Jobs and PodGroups.
func report(sides []*side, shapes []shape) {
	header := []string{"Shape"}
	for _, s := range sides {
		header = append(header, s.name)
	}
	rig.PrintHeader(append(header, "Volcano Jobs against bare pods", "PodGroups against Volcano Jobs")...)
	for i, shape := range shapes {
		seconds := func(s *side) float64 {
			return rig.MedianOf(s.runs, func(run []time.Duration) time.Duration { return run[i] }).Seconds()
		}
		row := []string{shape.name}
		for _, s := range sides {
			row = append(row, fmt.Sprintf("%.3g s", seconds(s)))
		}
		ratio := func(a, b *side) string { return fmt.Sprintf("%.2f times as long", seconds(a)/seconds(b)) }
		rig.PrintRow(append(row, ratio(sides[1], sides[0]), ratio(sides[2], sides[1]))...)
	}
}

func (s *side) measure(ctx context.Context, local *cluster.Cluster, shapes []shape) error {
	b, err := newBed(ctx, local, s.form)
	if err != nil {
		return err
	}
	pids := local.PIDs()
	if s.form != barePods {
		controller, err := s.build.StartController(ctx, local.Kubeconfig(), "--leader-elect=false")
		if err != nil {
			return err
		}
		defer controller.Kill()
		pids["muster-controller"] = controller.PID
	}
	var took []time.Duration
	for _, shape := range append([]shape{warmUp}, shapes...) {
		before, err := rig.WritesSoFar(ctx, b.client)
		if err != nil {
			return err
		}
		cpu := rig.CPUSoFar(pids)
		median, err := b.medianTime(ctx, shape)
		if err != nil {
			return err
		}
		took = append(took, median)
		cpu = rig.Since(rig.CPUSoFar(pids), cpu)
		after, err := rig.WritesSoFar(ctx, b.client)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%s, %s: %.3g s; CPU: %s; writes: %s\n",
			s.name, shape.name, median.Seconds(), rig.List(cpu), rig.List(rig.Since(after, before)))
	}
	s.runs = append(s.runs, took[1:])
	return nil
}
