// Command muster runs batch jobs, on this machine or on a cluster.
package main

import (
	"os"

	"muster.dev/muster/internal/cli"
	"muster.dev/muster/internal/local/controlplane"
)

func main() { os.Exit(cli.Main(controlplane.Programs)) }
