// Command muster-controller is the program that runs in a cluster.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"muster.dev/muster/internal/controller"
)

func main() {
	if controller.NewCommand().ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}
