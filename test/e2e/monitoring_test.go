//go:build slow

package e2e

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"

	"muster.dev/muster/test/monitoring"
)

func TestUpServesAllThatTheAlertsAndTheDashboardUse(t *testing.T) {
	t.Parallel()
	const dir = "../../deploy/monitoring"
	queries := slices.Concat(must(monitoring.Alerts(dir))(t), must(monitoring.Dashboard(dir))(t))
	address := freeAddress(t)
	_, port, err := net.SplitHostPort(address)
	check(t, err)
	up := startUp(t, "--simulate", "--simulate-duration=forever", "--nodes=1", "--node-resources=nvidia.com/gpu=4",
		"--metrics="+port)
	up.awaitOutput("metrics are at http://" + address + "/metrics")

	// One runs, and the other waits beside an idle GPU.
	const job = `{metadata: {name: %s, labels: {muster.dev/queue: default}}, spec: {template: {spec: {
		restartPolicy: Never, containers: [{name: main, image: none, resources: {limits: {nvidia.com/gpu: 3}}}]}}}}`
	for _, name := range []string{"first", "second"} {
		createFrom(t, up.client.BatchV1().Jobs("default").Create, fmt.Sprintf(job, name))
	}
	check(t, eventually(t.Context(), func() error {
		text := fetch(address + "/metrics")
		scrape, err := monitoring.ParseScrape(text)
		if err != nil {
			return fmt.Errorf("%w in:\n%s", err, text)
		}
		var lacks []error
		for _, q := range queries {
			lacks = append(lacks, scrape.Serves(q))
		}
		return errors.Join(errors.Join(lacks...), matchAll(text, []string{
			`^muster_cluster_capacity\{resource="nvidia.com/gpu"\} 4$`,
			`^muster_cluster_free\{resource="nvidia.com/gpu"\} 1$`,
			`^muster_queue_waiting\{queue="root",resource="nvidia.com/gpu"\} 3$`,
			`^muster_evictions_total\{cause="Preempt",extent="whole",queue="default"\} 0$`,
		}))
	}))

	rival := startMuster(t, "", "up", "--simulate", "--metrics="+port)
	rival.awaitExit(2)
	rival.awaitOutput("--metrics: listen tcp " + address + ": bind: address already in use")
	up.interrupt(0)
}
