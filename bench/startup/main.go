// Command startup times a whole one-pod "muster run" against the bare API server's start, or against another build.
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/local/cluster"
)

const onePod = `{apiVersion: batch/v1, kind: Job, metadata: {name: one}, spec: {template: {spec: {
  restartPolicy: Never, containers: [{name: main, image: busybox, command: ["true"]}]}}}}`

func main() {
	runs := flag.Int("runs", 7, "runs of each side")
	against := flag.String("against", "", "a folder with another build of muster, to time in place of the API server")
	flag.Parse()
	rig.Main(func(ctx context.Context, binaries rig.Binaries) error {
		baseline := "etcd and API server ready"
		timeBaseline := func() (time.Duration, error) { return timeAPIServer(ctx, binaries) }
		if *against != "" {
			baseline = "one-pod run of the other build"
			timeBaseline = func() (time.Duration, error) { return rig.Binaries(*against).TimeRun(ctx, onePod) }
		}
		var bare, whole []time.Duration
		for range *runs {
			ready, err := timeBaseline()
			if err != nil {
				return err
			}
			done, err := binaries.TimeRun(ctx, onePod)
			if err != nil {
				return err
			}
			bare = append(bare, ready)
			whole = append(whole, done)
		}
		ready := rig.Median(bare).Seconds()
		done := rig.Median(whole).Seconds()
		rig.PrintHeader(baseline, "one-pod run, start to exit", "difference")
		fmt.Printf("| %.2f s | %.2f s | %.2f s |\n", ready, done, done-ready)
		return nil
	})
}

func timeAPIServer(ctx context.Context, binaries rig.Binaries) (time.Duration, error) {
	start := time.Now()
	local, err := cluster.Start(ctx, cluster.Options{Executable: binaries.Path("muster")})
	if err != nil {
		return 0, err
	}
	return time.Since(start), local.Stop()
}
