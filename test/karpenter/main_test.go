//go:build karpenter && linux

// Package karpenter runs the real Karpenter against Muster, with the kwok provider, whose nodes are only objects.
// Karpenter is a dependency of the module in programs. It listens on every interface, so the suite has its own network.
package karpenter

import (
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

// TestMain runs twice: first with the machine's network, to fetch and build, and then without it, for the tests.
func TestMain(m *testing.M) {
	flag.Parse()
	runtimelog.SetLogger(logr.Discard())
	if rig.Supplies() == "" {
		if err := supplyAndRerun(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if _, err := rig.RaiseLoopback(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func supplyAndRerun() error {
	folder, err := os.MkdirTemp("", "muster-karpenter-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	_, musterErr := rig.Go(".", "build", "-o", folder, "muster.dev/muster/cmd/muster")
	_, karpenterErr := rig.Go("programs", "build", "-o", folder, "tool")
	source, sourceErr := rig.Go("programs", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/karpenter")
	if err := errors.Join(musterErr, karpenterErr, sourceErr); err != nil {
		return err
	}
	if err := os.Symlink(source, filepath.Join(folder, "source")); err != nil {
		return err
	}
	return rig.RerunInOwnNetwork(folder)
}

func supply(name string) string { return filepath.Join(rig.Supplies(), name) }
