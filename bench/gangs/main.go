// Command gangs times gangs from submission until every pod is bound, beside the same pods
// submitted bare to the stock scheduler, on a real API server with 500 nodes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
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

var shapes = []shape{
	{name: "1 gang of 8", gangs: 1, size: 8, repeats: 9},
	{name: "100 gangs of 20", gangs: 100, size: 20, repeats: 1},
	{name: "1 gang of 2,000", gangs: 1, size: 2000, repeats: 1},
}

func main() {
	runs := flag.Int("runs", 3, "runs of each side")
	flag.Parse()
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		results := map[bool][][]time.Duration{}
		for range *runs {
			for _, ganged := range []bool{true, false} {
				took, err := measure(ctx, binaries, ganged)
				if err != nil {
					return err
				}
				results[ganged] = append(results[ganged], took)
			}
		}
		fmt.Println("| Shape | Muster | Bare pods | Muster against bare pods |\n|---|---|---|---|")
		for i, s := range shapes {
			ofShape := func(run []time.Duration) time.Duration { return run[i] }
			muster := rig.MedianOf(results[true], ofShape).Seconds()
			bare := rig.MedianOf(results[false], ofShape).Seconds()
			fmt.Printf("| %s | %.3g s | %.3g s | %.2f times as long |\n", s.name, muster, bare, muster/bare)
		}
		return nil
	})
}

func measure(ctx context.Context, binaries rig.Binaries, ganged bool) (took []time.Duration, err error) {
	local, err := cluster.Start(ctx, cluster.Options{Executable: binaries.Path("muster")})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, local.Stop()) }()
	ctx, cancel := local.WhileRunning(ctx)
	defer cancel()
	b, err := newBed(ctx, local, ganged)
	if err != nil {
		return nil, err
	}
	// The first waits for the controller and the scheduler to start.
	for _, s := range append([]shape{{name: "warm-up", gangs: 1, size: 8, repeats: 3}}, shapes...) {
		var times []time.Duration
		before, err := rig.WritesSoFar(ctx, b.client)
		if err != nil {
			return nil, err
		}
		cpu := rig.CPUSoFar(local)
		for range s.repeats {
			d, err := b.time(ctx, s)
			if err != nil {
				return nil, err
			}
			times = append(times, d)
		}
		took = append(took, rig.Median(times))
		cpu = rig.Since(rig.CPUSoFar(local), cpu)
		after, err := rig.WritesSoFar(ctx, b.client)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(
			os.Stderr,
			"%s, ganged %t: %.3g s; CPU: %s; writes: %s\n",
			s.name,
			ganged,
			rig.Median(times).Seconds(),
			rig.List(cpu),
			rig.List(rig.Since(after, before)),
		)
	}
	return took[1:], nil
}
