//go:build slow

package e2e

import "testing"

// TestSlowCommands runs the scripts that start many clusters, or that wait for a back-off or a deadline.
func TestSlowCommands(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/cli/slow")
}

// TestTheModelAnswersLikeTheRealServer holds the simulator's model of the API server to the real one.
func TestTheModelAnswersLikeTheRealServer(t *testing.T) {
	t.Parallel()
	testModel(t, startAPIServer(t))
}
