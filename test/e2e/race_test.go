//go:build slow

package e2e

import (
	"context"
	"debug/buildinfo"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// raceVariable names a muster-controller that was built with -race. The test does not build it, since that takes
// minutes from a cold cache.
const raceVariable = "MUSTER_TEST_RACE_CONTROLLER"

// TestTheControllerHasNoDataRaceUnderFaults runs jobs of every kind while the controller's metrics are being read.
func TestTheControllerHasNoDataRaceUnderFaults(t *testing.T) {
	t.Parallel()
	path := os.Getenv(raceVariable)
	if path == "" {
		t.Skipf("set %s to the result of 'go build -race ./cmd/muster-controller'", raceVariable)
	}
	settings := must(buildinfo.ReadFile(path))(t).Settings
	if !slices.Contains(settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Fatalf("%s was built without -race", path)
	}
	up := startUp(t, "--simulate", "--simulate-duration=100ms", "--node-labels=pool=workers", "--controller=none",
		"--faults=all,crash=0,throttle=0.01,lag=100ms", "--seed=1")
	metricsAddress := freeAddress(t)
	controller := startProgram(t, exec.CommandContext(t.Context(), path,
		"--kubeconfig="+up.awaitOutput(`under test with the kubeconfig (.+)\.\n`)[0],
		"--defaults-file=testdata/install/defaults.yaml",
		"--metrics-bind-address="+metricsAddress,
		"--health-probe-bind-address=0",
	))
	go func() {
		_ = wait.PollUntilContextCancel(t.Context(), 200*time.Millisecond, true, func(context.Context) (bool, error) {
			fetch(metricsAddress + "/metrics")
			return false, nil
		})
	}()

	work := string(must(os.ReadFile("testdata/install/work.yaml"))(t))
	input := strings.ReplaceAll(work, "ROUND", "a") + "---\n" + strings.ReplaceAll(work, "ROUND", "b") + guardedStore
	startMuster(t, input, "submit", "--kubeconfig", up.kubeconfig, "-").awaitExit(0)
	startMuster(t, "", "wait", "--kubeconfig", up.kubeconfig, "--all", "--timeout=5m").awaitExit(0)
	check(t, matchAll(fetch(metricsAddress+"/metrics"), []string{`^muster_requests_total\{outcome="unknown"`}))
	up.interrupt(0)
	up.awaitOutput(`(?s)Faults fired: .*lost-reply.*every promise held`)

	// A program that has met a race exits with 66.
	controller.interrupt(0)
}

const guardedStore = `---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: store}
spec:
  selector: {matchLabels: {app: store}}
  template: {metadata: {labels: {app: store}}, spec: {containers: [{name: main, image: none}]}}
---
apiVersion: muster.dev/v1alpha1
kind: PodGuard
metadata: {name: store}
spec: ` + guardSpec
