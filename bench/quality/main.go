// Command quality measures how well the policy uses a cluster, in virtual time and with no API server.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	var o options
	flag.IntVar(&o.gangs, "gangs", 2000, "gangs in each run; 0 leaves these runs out")
	flag.Uint64Var(&o.seeds, "seeds", 5, "runs of each mix")
	flag.Uint64Var(&o.firstSeed, "first-seed", 101, "the seed of the first run; tune the policy on others")
	flag.Float64Var(&o.load, "load", 1.25, "the work that arrives, as a multiple of what the GPUs can do")
	flag.StringVar(&o.mix, "mix", "", "run only the mixes that have this in their name")
	traces := flag.String("traces", "", "a folder with "+nodeFile+" and "+podFile+", to measure packing too")
	flag.Parse()
	if o.gangs > 0 && o.seeds > 0 {
		printOverload(o)
	}
	if *traces == "" {
		return
	}
	if err := printPacking(*traces); err != nil {
		fmt.Fprintln(os.Stderr, "quality:", err)
		os.Exit(1)
	}
}
