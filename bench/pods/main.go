// Command pods times a whole "muster run" of 200 pods that run true, isolated and simulated.
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"muster.dev/muster/bench/rig"
)

const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: many},
  spec: {completions: 200, parallelism: 20, template: {spec: {
  restartPolicy: Never, containers: [{name: main, image: busybox, command: ["true"]}]}}}}`

func main() {
	runs := flag.Int("runs", 5, "runs of each side")
	flag.Parse()
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		var times [2][]time.Duration
		for range *runs {
			for side, flags := range [][]string{nil, {"--simulate", "--simulate-duration=0s"}} {
				took, err := binaries.TimeRun(ctx, job, flags...)
				if err != nil {
					return err
				}
				times[side] = append(times[side], took)
			}
		}
		isolated := rig.Median(times[0]).Seconds()
		simulated := rig.Median(times[1]).Seconds()
		rig.PrintHeader("Isolated", "Simulated", "Ratio")
		fmt.Printf("| %.2f s | %.2f s | %.2f |\n", isolated, simulated, isolated/simulated)
		return nil
	})
}
