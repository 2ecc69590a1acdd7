package controller

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

var (
	leaderGauge = gauge("muster_leader", "1 while this replica runs jobs.")
	jobsGauge   = gauge("muster_jobs", "Jobs by the state that 'muster list' shows.",
		"kind", "queue", "state")
	waitingGauge = gauge("muster_oldest_waiting_job_seconds", "Age of the oldest job that is Waiting.", "queue")
	lagGauge     = gauge("muster_view_lag_seconds", "How long the watch has yet to show a write of Muster's.",
		"resource")
	queuedGauge = gauge("muster_passes_queued", "Passes that are due, and wait for a worker.")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// stateCollector reads the engine's view at each scrape, so a replica that does not lead reports no jobs.
type stateCollector struct{ atomic.Pointer[loop] }

var state = &stateCollector{}

func init() { metrics.Registry.MustRegister(state) }

func (*stateCollector) Describe(out chan<- *prometheus.Desc) {
	own := []*prometheus.Desc{leaderGauge, jobsGauge, waitingGauge, lagGauge, queuedGauge, resourceSeconds}
	for _, desc := range append(own, sharingGauges...) {
		out <- desc
	}
}

func (c *stateCollector) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	leading := c.Load()
	if leading == nil {
		set(leaderGauge, 0)
		return
	}
	set(leaderGauge, 1)
	set(queuedGauge, float64(leading.queue.Len()))
	running := leading.engine
	if leading.meter != nil {
		for _, metric := range append(leading.meter.read(time.Now()), leading.sharing.read(running)...) {
			out <- metric
		}
	}
	for _, resource := range running.Resources() {
		set(lagGauge, running.Lag(resource).Seconds(), resource.GroupResource().String())
	}
	counts, longestWaits := countJobs(running)
	for group, count := range counts {
		set(jobsGauge, float64(count), group.kind, group.queue, string(group.category))
	}
	for queue, age := range longestWaits {
		set(waitingGauge, age.Seconds(), queue)
	}
}

// jobGroup has the labels of muster_jobs.
type jobGroup struct {
	kind     string
	queue    string
	category workload.Category
}

// countJobs also returns, for each queue, the age of its oldest waiting job.
func countJobs(running *engine.Engine) (map[jobGroup]int, map[string]time.Duration) {
	counts := map[jobGroup]int{}
	longestWaits := map[string]time.Duration{}
	for _, resource := range running.Resources() {
		kind := kinds.All.ViewOf(resource.GroupVersionKind)
		if kind == nil {
			continue
		}
		for _, job := range running.All(resource) {
			if !kind.Managed(job) {
				continue
			}
			group := jobGroup{kind: kind.Names[0], queue: kind.Queue(job), category: kind.State(job).Category()}
			counts[group]++
			if group.category == workload.Waiting {
				age := time.Since(job.GetCreationTimestamp().Time)
				longestWaits[group.queue] = max(longestWaits[group.queue], age)
			}
		}
	}
	return counts, longestWaits
}
