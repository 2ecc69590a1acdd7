//go:build realnodes && linux

// Package realnodes installs the controller's image on real kubelets, and runs the scripts in testdata there.
// Kubelets, containerd, CNI and iptables run only inside QEMU. docs/real-nodes.md describes the suite.
package realnodes

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"muster.dev/muster/test/rig"
)

// patience only ends a step that would hang. It is far above what any needs on a busy machine.
const patience = 5 * time.Minute

// TestMain runs twice: first with the machine's network, to fetch and build, and then without it, for the tests.
func TestMain(m *testing.M) {
	flag.Parse()
	if rig.Supplies() == "" {
		if err := withSupplies(rig.RerunInOwnNetwork); err != nil {
			log.Fatal(err)
		}
		return
	}
	if err := setUpOwnNetwork(); err != nil {
		log.Fatal(err)
	}
	m.Run()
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

// eventually repeats attempt until it passes, and returns its last error if it never does.
func eventually(ctx context.Context, attempt func() error) (last error) {
	// Most attempts start a program. At a faster pace they would take the cores from the nodes.
	_ = wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return last
}

func match(pattern, text string) error {
	if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		return fmt.Errorf("nothing matches %q in:\n%s", pattern, text)
	}
	return nil
}
