// Command jobs times Jobs from submission to Complete on a real API server, under Muster,
// under the built-in controller, and under a bare loop that shows the limit.
package main

import (
	"context"

	"flag"
	"fmt"
	"regexp"
	"slices"
	"time"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/cluster"
)

// shape is a workload: so many Jobs, each of so many pods, so many at a time.
type shape struct {
	name                           string
	jobs, completions, parallelism int
}

func (s shape) pods() int { return s.jobs * s.completions }

// warmUp waits for the controller to start, and warms both sides up.
var warmUp = shape{name: "warm-up", jobs: 1, completions: 2, parallelism: 2}

var allShapes = []shape{
	{name: "one pod", jobs: 1, completions: 1, parallelism: 1},
	{name: "20 pods, one at a time", jobs: 1, completions: 20, parallelism: 1},
	{name: "1,000 pods, 50 at a time", jobs: 1, completions: 1000, parallelism: 50},
	{name: "3,000 pods at once", jobs: 1, completions: 3000, parallelism: 3000},
	{name: "500 Jobs of 2 pods", jobs: 500, completions: 2, parallelism: 2},
}

// result is one contender's pass over the shapes, on an API server of its own.
type result struct {
	took      []time.Duration
	writes    []int
	cpu       time.Duration
	peakBytes int64
}

func main() {
	runs := flag.Int("runs", 3, "runs of each contender")
	shapePattern := flag.String("shapes", "", "run only the shapes that match this pattern")
	const usual = "^(Muster|Built-in|Bare loop|" + rig.OtherBuild + ")$"
	contenderPattern := flag.String("contenders", usual, "run only the contenders that match this pattern")
	scale := flag.Int("scale", 0, "in place of the shapes, run one Indexed Job of so many completions under Muster")
	other := rig.AgainstFlag()
	flag.Parse()
	shapes := slices.DeleteFunc(allShapes, func(s shape) bool {
		return !regexp.MustCompile(*shapePattern).MatchString(s.name)
	})
	contenders := slices.DeleteFunc(allContenders(*other), func(c contender) bool {
		return !regexp.MustCompile(*contenderPattern).MatchString(c.name)
	})
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		if *scale > 0 {
			return onFreshBed(ctx, binaries, func(ctx context.Context, b *bed) error {
				return measureScale(ctx, b, *scale)
			})
		}
		results := map[string][]result{}
		for range *runs {
			// Taking turns spreads any drift of the machine over all contenders.
			for _, c := range contenders {
				err := onFreshBed(ctx, binaries, func(ctx context.Context, b *bed) error {
					r, err := measure(ctx, b, c, shapes)
					results[c.name] = append(results[c.name], r)
					return err
				})
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
			}
		}
		report(shapes, contenders, results)
		return nil
	})
}

func onFreshBed(ctx context.Context, binaries rig.Binaries, use func(context.Context, *bed) error) error {
	return binaries.OnFreshServer(ctx, func(ctx context.Context, local *cluster.Cluster) error {
		b, err := newBed(ctx, local, binaries)
		if err != nil {
			return err
		}
		return use(ctx, b)
	})
}

func measure(ctx context.Context, b *bed, c contender, shapes []shape) (r result, err error) {
	controller, err := c.start(ctx, b)
	if err != nil {
		return r, err
	}
	defer controller.Kill()
	defer func() { r.cpu, r.peakBytes = rig.Usage(controller.PID) }()
	if _, _, err := b.time(ctx, c, warmUp); err != nil {
		return r, err
	}
	for _, s := range shapes {
		took, writes, err := b.time(ctx, c, s)
		if err != nil {
			return r, err
		}
		r.took = append(r.took, took)
		r.writes = append(r.writes, writes)
	}
	return r, nil
}
