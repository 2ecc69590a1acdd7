package main

import (
	"slices"
	"testing"

	"muster.dev/muster/test/script"
)

// Taking the defences out takes minutes. That the list still fits the source shows at once.
func TestEachDefenceNamesCodeAndAScenarioThatExist(t *testing.T) {
	t.Chdir("../..")
	scenarios, err := script.Load("test/sim/testdata/*.txt", "test/sim/testdata/*/*.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range defences {
		if _, err := patchCopies(t.TempDir(), d.removal); err != nil {
			t.Errorf("%s: %v", d.name, err)
		}
		if !slices.ContainsFunc(scenarios, func(s script.Scenario) bool { return s.Name == d.scenario }) {
			t.Errorf("%s: there is no scenario %q", d.name, d.scenario)
		}
	}
}
