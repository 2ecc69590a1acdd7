package sim

import (
	"testing"

	"muster.dev/muster/test/script"
)

// TestScenarios runs the named scenarios on the model. test/e2e runs those without nodes on the real API server.
func TestScenarios(t *testing.T) {
	scenarios, err := script.Load("testdata/*.txt", "testdata/*/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, scenario := range scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			world := New()
			world.Trace = t.Logf
			if err := world.Play(scenario.Lines); err != nil {
				t.Fatal(err)
			}
		})
	}
}
