package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster.dev/muster/internal/kinds"
)

func TestTheRolesInDeployAreCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../controller/roles.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), roles(kinds.All)); diff != "" {
		t.Errorf("run 'go run ./deploy/generate/rights':\n%s", diff)
	}
}
