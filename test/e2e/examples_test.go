//go:build slow

package e2e

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestExamplesWithRealTraffic(t *testing.T) {
	t.Parallel()
	needIsolation(t)
	for name, example := range map[string]struct {
		needs   string
		command []string
		prints  string
	}{
		"volcano": {
			needs:   "python3",
			command: []string{"muster", "run", "examples/distributed-pi.yaml"},
			prints:  `3 workers found pi = 3\.14159\n`,
		},
		"jobset": {
			needs:   "python3",
			command: []string{"muster", "run", "examples/jobset.yaml"},
			prints:  `(?s)2 workers found 3\*3 \+ 4\*4 = 25\n.*JobSet squares: Completed`,
		},
		"grpc": {
			needs:   "go",
			command: []string{"examples/grpc/run.sh"},
			prints:  `(?s)QPS\W+[1-9].*99.*ping-pong: Succeeded`,
		},
		"guard": {
			needs:   "python3",
			command: []string{"examples/guard/run.sh"},
			prints:  `(?s)violate the pod's disruption budget.*The drain is blocked.*node/node-2 drained`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(example.needs); err != nil {
				t.Skip(err)
			}
			cmd := exec.Command(example.command[0], example.command[1:]...)
			cmd.Dir = "../.."
			output, err := cmd.CombinedOutput()
			if err != nil || !regexp.MustCompile(example.prints).Match(output) {
				t.Errorf("it ended with %v, and should print %s:\n%s", err, example.prints, output)
			}
		})
	}
}
