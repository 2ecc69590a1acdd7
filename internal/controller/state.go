package controller

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"muster.dev/muster/internal/client/workload"
	"muster.dev/muster/internal/core/engine"
)

var (
	leaderGauge = prometheus.NewDesc("muster_leader", "1 while this replica runs jobs.", nil, nil)
	jobsGauge   = prometheus.NewDesc(
		"muster_jobs",
		"Jobs by state: Waiting, Running, Suspended, Succeeded or Failed.",
		[]string{"kind", "queue", "state"},
		nil,
	)
	waitingGauge = prometheus.NewDesc(
		"muster_oldest_waiting_job_seconds",
		"Age of the oldest job that is Waiting.",
		[]string{"queue"},
		nil,
	)
	lagGauge = prometheus.NewDesc(
		"muster_view_lag_seconds",
		"How long the watch has yet to show a write of Muster's.",
		[]string{"resource"},
		nil,
	)
)

// stateCollector reads the view at each scrape, so a replica that does not lead reports no jobs.
type stateCollector struct{ atomic.Pointer[engine.Engine] }

var state = &stateCollector{}

func init() { metrics.Registry.MustRegister(state) }

func (*stateCollector) Describe(out chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{leaderGauge, jobsGauge, waitingGauge, lagGauge} {
		out <- gauge
	}
}

func (c *stateCollector) Collect(out chan<- prometheus.Metric) {
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	e := c.Load()
	if e == nil {
		set(leaderGauge, 0)
		return
	}
	set(leaderGauge, 1)
	counts := map[[3]string]float64{}
	oldest := map[string]time.Duration{}
	for _, resource := range e.Resources() {
		set(lagGauge, e.Lag(resource).Seconds(), resource.GroupResource().String())
		kind := workload.KindOf(resource.GroupVersionKind)
		if kind == nil {
			continue
		}
		for _, job := range e.All(resource) {
			if !workload.Managed(job) {
				continue
			}
			queue := kind.Queue(job)
			stage := kind.State(job).Stage()
			counts[[3]string{kind.Names[0], queue, string(stage)}]++
			if stage == workload.Waiting {
				oldest[queue] = max(oldest[queue], time.Since(job.GetCreationTimestamp().Time))
			}
		}
	}
	for labels, count := range counts {
		set(jobsGauge, count, labels[:]...)
	}
	for queue, age := range oldest {
		set(waitingGauge, age.Seconds(), queue)
	}
}
