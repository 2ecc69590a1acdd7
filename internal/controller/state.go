package controller

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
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
	counts, longestWaits := countJobs(jobsIn(running), time.Now())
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
func countJobs(objects map[*plan.Resource][]plan.Object, now time.Time) (map[jobGroup]int, map[string]time.Duration) {
	counts := map[jobGroup]int{}
	longestWaits := map[string]time.Duration{}
	hosts := hostsAmong(objects)
	for resource, jobs := range objects {
		kind := kinds.All.ViewOf(resource.GroupVersionKind)
		for _, job := range jobs {
			parent := metav1.GetControllerOfNoCopy(job)
			if !kind.Managed(job) || (parent != nil && hosts[parent.UID]) {
				continue
			}
			state := kind.State(job)
			group := jobGroup{kind: kind.Names[0], queue: kind.Queue(job), category: state.Category()}
			counts[group]++
			// The age of a flow includes its earlier steps, and the job that waits has its own.
			waitsThroughJob := kind.HasSteps() && state.Active > 0
			if group.category == workload.Waiting && !waitsThroughJob {
				longestWaits[group.queue] = max(longestWaits[group.queue], now.Sub(job.GetCreationTimestamp().Time))
			}
		}
	}
	return counts, longestWaits
}

func hostsAmong(objects map[*plan.Resource][]plan.Object) map[types.UID]bool {
	hosts := map[types.UID]bool{}
	for _, definition := range kinds.All {
		for _, obj := range objects[definition.Resource] {
			if definition.Hosts(obj) {
				hosts[obj.GetUID()] = true
			}
		}
	}
	return hosts
}

// jobsIn returns the jobs and groups of the view.
func jobsIn(running *engine.Engine) map[*plan.Resource][]plan.Object {
	objects := map[*plan.Resource][]plan.Object{}
	for _, resource := range running.Resources() {
		if kinds.All.ViewOf(resource.GroupVersionKind) != nil {
			objects[resource] = running.All(resource)
		}
	}
	return objects
}
