// Command admission times single decisions of admission, with no API server.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/pprof"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"muster.dev/muster/bench/rig"
)

func main() {
	runs := flag.Int("runs", 15, "runs of each size")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	only := flag.String("table", "", "print only this one: first, backlog, victims, topology or devices")
	flag.Parse()
	if *profile != "" {
		file, err := os.Create(*profile)
		utilruntime.Must(err)
		utilruntime.Must(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	for _, table := range tables {
		if *only == "" || *only == table.name {
			table.print(*runs)
		}
	}
}

var tables = []struct {
	name  string
	print func(runs int)
}{
	{name: "first", print: printFirstDecisions},
	{name: "backlog", print: printBacklogs},
	{name: "victims", print: printVictims},
	{name: "topology", print: printTopology},
	{name: "devices", print: printDevices},
}

func printScaling(name string, small, large []time.Duration) {
	ratio := milliseconds(large) / milliseconds(small)
	fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f |\n", name, milliseconds(small), milliseconds(large), ratio)
}

func printFirstDecisions(runs int) {
	fmt.Println("| A first decision | 500 nodes, 100 gangs of 10 | 5,000 nodes, 1,000 gangs of 10 | Ratio |")
	fmt.Println("|---|---|---|---|")
	for _, m := range []mix{
		{name: "Of 8 sizes; all fit", sizes: 8},
		{name: "Of 8 sizes, with as many more left waiting", sizes: 8, stuck: true},
		{name: "No two of one size", sizes: 1000},
		{name: "No two of one size; 1% of running pods have an anti-affinity", sizes: 1000, antiAffinity: true},
	} {
		var small, large []time.Duration
		for range runs {
			small = append(small, firstDecision(m, 100))
			large = append(large, firstDecision(m, 1000))
		}
		printScaling(m.name, small, large)
	}
}

func printBacklogs(runs int) {
	fmt.Println("\n| A decision after one gang ends, on 5,000 full nodes | Time | Writes |\n|---|---|---|")
	for _, b := range []backlog{
		{name: "10,000 gangs wait, no two of one size", waiting: 10_000},
		{name: "The same, and all have estimates", waiting: 10_000, estimates: true},
		{name: "The same, behind a gang of 10,000 pods with a spread", waiting: 10_000, estimates: true, giant: true},
	} {
		times, writes := decisionsAfterEnds(b, runs)
		fmt.Printf("| %s | %.1f ms | %.1f |\n", b.name, milliseconds(times), float64(writes)/float64(runs))
	}
}

func milliseconds(times []time.Duration) float64 { return 1000 * rig.Median(times).Seconds() }
