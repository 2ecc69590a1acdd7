//go:build operators && linux

// Package operators runs the real Training Operator, MPI Operator and KubeRay against Muster, on simulated nodes.
// The operators are dependencies of the module in programs, and the jobs are those of examples/operators.
package operators

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// patience only ends a test that would hang. It is far above what any step needs on a busy machine.
const patience = 2 * time.Minute

var binaries = flag.String("bin", "", "keep the programs in this folder, so that later runs need not link them")

func TestMain(m *testing.M) {
	flag.Parse()
	runtimelog.SetLogger(logr.Discard())
	if err := buildAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func buildAndRun(m *testing.M) error {
	scratch, err := os.MkdirTemp("", "muster-operators-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	*binaries, err = filepath.Abs(cmp.Or(*binaries, scratch))
	if err != nil {
		return err
	}
	// With the slash, go build makes the folder.
	_, musterErr := runGo(".", "build", "-o", *binaries+"/", "muster.dev/muster/cmd/muster")
	_, operatorsErr := runGo("programs", "build", "-o", *binaries+"/", "./...", "tool")
	if err := errors.Join(musterErr, operatorsErr); err != nil {
		return err
	}
	m.Run()
	return nil
}

func binary(name string) string { return filepath.Join(*binaries, name) }

func runGo(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(output)), nil
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually repeats attempt until it passes, and fails the test with its last error if it never does.
func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	var last error
	_ = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, patience, true,
		func(context.Context) (bool, error) {
			last = attempt()
			return last == nil, nil
		})
	check(t, last)
}
