// Command defences shows that the simulator's checks can fail. It takes each defence out
// of a copy of the source, and runs the scenario that must notice. Run it from the root of the module.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	failed := false
	for _, d := range defences {
		complaint, err := d.takeOut()
		if err != nil {
			failed = true
			fmt.Printf("Without %s: NOT SHOWN: %v\n\n", d.name, err)
			continue
		}
		fmt.Printf("Without %s, %q fails:\n    %s\n\n", d.name, d.scenario, complaint)
	}
	if failed {
		os.Exit(1)
	}
}

// lastComplaint matches the last message of a test that ran and failed. A build error does not match.
var lastComplaint = regexp.MustCompile(`(?s)--- FAIL: TestScenarios/.*scenario_test\.go:\d+: (.*?)\nFAIL\n`)

func (d defence) takeOut() (complaint string, err error) {
	dir, err := os.MkdirTemp("", "muster-defences-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	overlay, err := patchCopies(dir, d.removal)
	if err != nil {
		return "", err
	}
	pattern := "^TestScenarios$/^" + regexp.QuoteMeta(strings.ReplaceAll(d.scenario, " ", "_")) + "$"
	output, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "./test/sim", "-run", pattern).
		CombinedOutput()
	match := lastComplaint.FindSubmatch(output)
	if match == nil {
		return "", fmt.Errorf("%q did not fail:\n%s", d.scenario, output)
	}
	return string(match[1]), nil
}

// patchCopies returns a file that makes the go command build with the copies.
func patchCopies(dir string, edits []edit) (overlay string, err error) {
	copies := map[string]string{}
	for i, e := range edits {
		source, copied := copies[e.file]
		if !copied {
			source = e.file
			copies[e.file] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		}
		text, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		if n := strings.Count(string(text), e.old); n != 1 {
			return "", fmt.Errorf("%s has %q %d times", e.file, e.old, n)
		}
		if err := os.WriteFile(
			copies[e.file],
			[]byte(strings.Replace(string(text), e.old, e.new, 1)),
			0o600,
		); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]any{"Replace": copies})
	overlay = filepath.Join(dir, "overlay.json")
	return overlay, errors.Join(err, os.WriteFile(overlay, data, 0o600))
}
