// Command replay times what "muster plan --replay" does with 1,000 gangs and with 10,000.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"muster.dev/muster/bench/rig"
	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/view"
)

func main() {
	runs := flag.Int("runs", 3, "runs of each size")
	many := flag.Int("gangs", 10_000, "the larger size, which is ten times the smaller")
	only := flag.String("arrivals", "90", "a regular expression for the rows to run")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	save := flag.String("save", "", "write the larger input to this file")
	flag.Parse()
	if *profile != "" {
		file, err := os.Create(*profile)
		utilruntime.Must(err)
		utilruntime.Must(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	rig.PrintHeader("Arrivals", "Gangs", "Time", "Of that, reading", "CPU", "Waited", "Evictions", "Decisions")
	for _, w := range workloads {
		if !regexp.MustCompile(*only).MatchString(w.name) {
			continue
		}
		compare(w, *many, *runs)
		if *save != "" {
			utilruntime.Must(os.WriteFile(*save, w.export(0, *many), 0o600))
		}
	}
}

func compare(w workload, many, runs int) {
	var small, large []run
	for range runs {
		small = append(small, meanOfTenths(w, many))
		large = append(large, replay(w.export(0, many)))
	}
	a := printMedian(w.name, small)
	b := printMedian(w.name, large)
	ratio := func(a, b time.Duration) string { return fmt.Sprintf("%.1f", b.Seconds()/a.Seconds()) }
	rig.PrintRow(w.name, "Ratio", ratio(a.took, b.took), ratio(a.reading, b.reading), ratio(a.cpu, b.cpu), "", "", "")
}

// meanOfTenths replays each tenth of the gangs by itself, since some are much busier than others.
func meanOfTenths(w workload, many int) run {
	var sum run
	for i := range 10 {
		r := replay(w.export(i*many/10, many/10))
		sum.took += r.took
		sum.reading += r.reading
		sum.cpu += r.cpu
		sum.waited += r.waited
		sum.evictions += r.evictions
		sum.decisions += r.decisions
	}
	return run{
		took:      sum.took / 10,
		reading:   sum.reading / 10,
		cpu:       sum.cpu / 10,
		gangs:     many / 10,
		waited:    sum.waited / 10,
		evictions: sum.evictions / 10,
		decisions: sum.decisions / 10,
	}
}

type run struct {
	took, reading, cpu                  time.Duration
	gangs, waited, evictions, decisions int
}

func printMedian(name string, runs []run) run {
	r := runs[0]
	r.took = rig.MedianOf(runs, func(r run) time.Duration { return r.took })
	r.reading = rig.MedianOf(runs, func(r run) time.Duration { return r.reading })
	r.cpu = rig.MedianOf(runs, func(r run) time.Duration { return r.cpu })
	const row = "| %s | %d | %.2f s | %.2f s | %.2f s | %d | %d | %d |\n"
	fmt.Printf(
		row,
		name,
		r.gangs,
		r.took.Seconds(),
		r.reading.Seconds(),
		r.cpu.Seconds(),
		r.waited,
		r.evictions,
		r.decisions,
	)
	return r
}

func replay(export []byte) (r run) {
	runtime.GC()
	cpuBefore, _ := rig.Usage(os.Getpid())
	start := time.Now()
	objects, unread, err := manifest.Read([]string{"-"}, false, bytes.NewReader(export))
	utilruntime.Must(err)
	r.reading = time.Since(start)
	cluster, refused := forecast.Of(view.Objects{}).Apply(objects, metav1.NamespaceDefault)
	if len(unread)+len(refused) > 0 {
		log.Fatal(unread, refused)
	}
	replayed, err := cluster.Replay(context.Background())
	utilruntime.Must(err)
	r.took = time.Since(start)
	cpuAfter, _ := rig.Usage(os.Getpid())
	r.cpu = cpuAfter - cpuBefore
	r.count(replayed)
	return r
}

func (r *run) count(replayed *forecast.Replay) {
	r.gangs = len(replayed.Jobs)
	r.decisions = replayed.Decisions
	for _, j := range replayed.Jobs {
		if j.End.IsZero() {
			log.Fatalf("%s did not finish: %s", j, j.Message)
		}
		if j.Start.After(j.Arrival) {
			r.waited++
		}
		r.evictions += len(j.Evictions)
	}
}
