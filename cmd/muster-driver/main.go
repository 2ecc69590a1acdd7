// Command muster-driver runs a gRPC benchmark scenario on workers. It serves as the driver of a LoadTest.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"muster.dev/muster/internal/qps"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := qps.NewCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}
