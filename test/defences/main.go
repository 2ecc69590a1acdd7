// Command defences shows that the simulator's checks can fail. It takes each defence out
// of a copy of the source, and runs the scenario that must notice.
// Run it from the root of the module, with the names of some defences or with none for all.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

func main() {
	for _, name := range os.Args[1:] {
		if !slices.ContainsFunc(defences, func(d defence) bool { return d.name == name }) {
			fmt.Printf("There is no defence %q.\n", name)
			os.Exit(2)
		}
	}
	// One build spends much of its time on a single core.
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var running sync.WaitGroup
	var failed atomic.Bool
	for _, d := range defences {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], d.name) {
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			if !d.show() {
				failed.Store(true)
			}
			<-slots
		})
	}
	running.Wait()
	if failed.Load() {
		os.Exit(1)
	}
}

func (d defence) show() (shown bool) {
	complaint, err := d.takeOut()
	if err != nil {
		fmt.Printf("Without %s: NOT SHOWN: %v\n\n", d.name, err)
		return false
	}
	fmt.Printf("Without %s, %q fails:\n    %s\n\n", d.name, d.scenario, complaint)
	return true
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
	// Nearly all the time goes into compiling what imports the edited package.
	flags := []string{"-vet=off", "-timeout=1m", "-gcflags=muster.dev/...=-N -l -dwarf=false", "-overlay", overlay}
	test := exec.Command("go", slices.Concat([]string{"test"}, flags, []string{"./test/sim", "-run", pattern})...)
	output, _ := test.CombinedOutput()
	match := lastComplaint.FindSubmatch(output)
	if match == nil {
		return "", fmt.Errorf("%q did not fail:\n%s", d.scenario, output)
	}
	return string(match[1]), nil
}

// apply finds the old text however it is wrapped and aligned.
func (e edit) apply(source []byte) ([]byte, error) {
	words := strings.Fields(regexp.QuoteMeta(e.old))
	old := regexp.MustCompile(strings.Join(words, `\s+`))
	if n := len(old.FindAllIndex(source, -1)); n != 1 {
		return nil, fmt.Errorf("%s has %q %d times", e.file, e.old, n)
	}
	return old.ReplaceAllLiteral(source, []byte(e.new)), nil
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
		edited, err := e.apply(text)
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(copies[e.file], edited, 0o600); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(map[string]any{"Replace": copies})
	overlay = filepath.Join(dir, "overlay.json")
	return overlay, errors.Join(err, os.WriteFile(overlay, data, 0o600))
}
