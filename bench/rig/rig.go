// Package rig is what the benchmarks share: building the programs, and summing up runs.
package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Binaries is a folder with freshly built programs.
type Binaries string

// Path returns the path of a program.
func (b Binaries) Path(name string) string { return filepath.Join(string(b), name) }

// TimeRun times "muster run" on a manifest, from start to exit.
func (b Binaries) TimeRun(ctx context.Context, manifest string, flags ...string) (time.Duration, error) {
	cmd := exec.CommandContext(ctx, b.Path("muster"), append([]string{"run", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(manifest)
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("muster run: %w\n%s", err, output)
	}
	return time.Since(start), nil
}

// Main builds Muster's programs, runs a benchmark with them, and exits.
func Main(benchmark func(context.Context, Binaries) error) {
	if err := buildAndRun(benchmark); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(benchmark func(context.Context, Binaries) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "muster-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	build := exec.CommandContext(ctx, "go", "build", "-o", dir, "muster.dev/muster/cmd/...")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("build: %w", err)
	}
	return benchmark(ctx, Binaries(dir))
}

// Median returns the middle value, or the upper of the two in the middle.
func Median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// MedianOf returns the median of one measure of several runs.
func MedianOf[R any, T cmp.Ordered](runs []R, measure func(R) T) T {
	values := make([]T, len(runs))
	for i, run := range runs {
		values[i] = measure(run)
	}
	return Median(values)
}
