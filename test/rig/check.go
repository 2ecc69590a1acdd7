// Package rig has what the suites share that run other projects' programs beside Muster.
package rig

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// patience only ends a test that would hang. It is far above what any step needs on a busy machine.
const patience = 5 * time.Minute

// Check ends a test at an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually repeats attempt until it passes, and fails the test with its last error if it never does.
func Eventually(t *testing.T, attempt func() error) {
	t.Helper()
	var last error
	// Some attempts start a program, so a long wait has fewer of them.
	pace := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 1.2, Cap: 2 * time.Second, Steps: 100}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_ = pace.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	Check(t, last)
}
