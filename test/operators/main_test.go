//go:build operators && linux

// Package operators runs the real Training Operator, MPI Operator and KubeRay against Muster, on simulated nodes.
// The operators are dependencies of the module in programs, and the jobs are those of examples/operators.
package operators

import (
	"cmp"
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"muster.dev/muster/test/rig"
)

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
	_, musterErr := rig.Go(".", "build", "-o", *binaries+"/", "muster.dev/muster/cmd/muster")
	_, operatorsErr := rig.Go("programs", "build", "-o", *binaries+"/", "./...", "tool")
	if err := errors.Join(musterErr, operatorsErr); err != nil {
		return err
	}
	m.Run()
	return nil
}

func binary(name string) string { return filepath.Join(*binaries, name) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		rig.Check(t, err)
		return value
	}
}
