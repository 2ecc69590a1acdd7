// Command jobs times Jobs from submission to Complete on a real API server, under Muster,
// under the built-in controller, and under a bare loop that shows the limit.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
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

var allShapes = []shape{
	{"one pod", 1, 1, 1},
	{"20 pods, one at a time", 1, 20, 1},
	{"1,000 pods, 50 at a time", 1, 1000, 50},
	{"3,000 pods at once", 1, 3000, 3000},
	{"500 Jobs of 2 pods", 500, 2, 2},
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
	contenderPattern := flag.String("contenders", "^(Muster|Built-in|Bare loop)$", "run only the contenders that match this pattern")
	flag.Parse()
	shapes := slices.DeleteFunc(allShapes, func(s shape) bool { return !regexp.MustCompile(*shapePattern).MatchString(s.name) })
	contenders := slices.DeleteFunc(allContenders, func(c contender) bool { return !regexp.MustCompile(*contenderPattern).MatchString(c.name) })
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		results := map[string][]result{}
		for range *runs {
			// Taking turns spreads any drift of the machine over all contenders.
			for _, c := range contenders {
				r, err := measure(ctx, binaries, c, shapes)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				fmt.Fprintln(os.Stderr, c.name, r.took, r.writes, r.cpu)
				results[c.name] = append(results[c.name], r)
			}
		}
		report(shapes, contenders, results)
		return nil
	})
}

func measure(ctx context.Context, binaries rig.Binaries, c contender, shapes []shape) (r result, err error) {
	local, err := cluster.Start(ctx, cluster.Options{Executable: binaries.Path("muster")})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, local.Stop()) }()
	ctx, cancel := local.WhileRunning(ctx)
	defer cancel()
	b, err := newBed(ctx, local, binaries)
	if err != nil {
		return r, err
	}
	stop, err := c.start(ctx, b)
	if err != nil {
		return r, err
	}
	defer func() { r.cpu, r.peakBytes = stop() }()
	// The first Job waits for the controller to start, and warms both sides up.
	if _, _, err := b.time(ctx, c, shape{"warm-up", 1, 2, 2}); err != nil {
		return r, err
	}
	for _, s := range shapes {
		took, writes, err := b.time(ctx, c, s)
		if err != nil {
			return r, err
		}
		r.took, r.writes = append(r.took, took), append(r.writes, writes)
	}
	return r, nil
}
