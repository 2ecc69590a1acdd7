package controller

import (
	"context"
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/engine"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/admission"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/gang"
	"muster.dev/muster/internal/schedule/queues"
	"muster.dev/muster/internal/schedule/topology"
)

var (
	usedGauge        = byQueueAndResource("muster_queue_used", "Room that the gangs in and below a queue have.")
	entitlementGauge = byQueueAndResource("muster_queue_entitlement", "What a queue may use without borrowing.")
	borrowedGauge    = byQueueAndResource("muster_queue_borrowed", "Use above the entitlement.")
	limitGauge       = byQueueAndResource("muster_queue_limit", "The most that a queue may use.")
	demandGauge      = byQueueAndResource("muster_queue_waiting", "Room that gangs in and below a queue wait for.")
	problemsGauge    = gauge("muster_queue_problems", "Faults in a queue's spec and annotations.", "queue")
	capacityGauge    = gauge("muster_cluster_capacity", "The nodes' allocatable, less the pods of no gang.", "resource")
	freeGauge        = gauge("muster_cluster_free", "Room that no pod or seat takes.", "resource")

	brokenHyperNodesGauge = gauge("muster_hypernodes_broken", "HyperNodes that are no domain, because of a fault.")
	placeholdersGauge     = gauge("muster_queue_placeholders", "Pods by which a queue's gangs ask for nodes.", "queue")

	sharingGauges = []*prometheus.Desc{
		usedGauge, entitlementGauge, borrowedGauge, limitGauge, demandGauge, problemsGauge, capacityGauge, freeGauge,
		brokenHyperNodesGauge, placeholdersGauge,
	}
)

func byQueueAndResource(name, help string) *prometheus.Desc {
	return gauge(name, help, "queue", "resource")
}

// sharingReport is a reconciler that only reads. A pass gives it a snapshot, and contains a panic.
type sharingReport struct {
	// mu keeps the passes of two scrapes apart.
	mu     sync.Mutex
	gauges []prometheus.Metric
}

func (*sharingReport) Name() string { return "metrics" }

func (*sharingReport) Watches() []plan.Watch { return nil }

// read returns nothing while a resource that it needs is not listed, since the figures would be wrong.
func (r *sharingReport) read(running *engine.Engine) []prometheus.Metric {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gauges = nil
	if _, err := running.Pass(context.Background(), engine.Task{Reconciler: r}); err != nil {
		return nil
	}
	return r.gauges
}

func (r *sharingReport) Decide(s plan.Snapshot) plan.Plan {
	sharing := admission.SharingOf(s.View, s.Now)
	for name := range sharing.Total {
		r.set(capacityGauge, inBaseUnits(sharing.Total, name), string(name))
		r.set(freeGauge, inBaseUnits(sharing.Free, name), string(name))
	}
	r.set(brokenHyperNodesGauge, float64(brokenHyperNodes(s.View)))
	r.addQueue(sharing, sharing.Tree.Root, sharing.Tree.Root.Problems)
	for _, obj := range plan.Queues.All(s.View) {
		if q := sharing.Tree.Find(obj.Name); obj.Name != queues.Root {
			r.addQueue(sharing, q, admission.ProblemsOf(obj, q))
		}
	}
	for queue, pods := range placeholdersByQueue(s.View) {
		r.set(placeholdersGauge, float64(pods), queue)
	}
	return plan.Plan{}
}

func placeholdersByQueue(view plan.View) map[string]int {
	counts := map[string]int{}
	for _, q := range plan.Queues.All(view) {
		counts[q.Name] = 0
	}
	for _, g := range plan.Gangs.All(view) {
		counts[g.Spec.Queue] += len(gang.Placeholders.Find(view, plan.KeyOf(g).String()))
	}
	return counts
}

func brokenHyperNodes(view plan.View) int {
	return len(topology.NewMap(view, plan.Nodes.All(view)).Faults())
}

func (r *sharingReport) addQueue(sharing admission.Sharing, q *queues.Queue, problems []string) {
	startCounters(q.Name)
	r.set(problemsGauge, float64(len(problems)), q.Name)
	f := admission.FiguresOf(sharing, q)
	// These go to 0, and do not vanish, when the queue falls idle.
	all := fit.Max(f.Used, f.Waiting)
	maps.Copy(all, sharing.Total)
	for name := range all {
		r.set(usedGauge, inBaseUnits(f.Used, name), q.Name, string(name))
		r.set(borrowedGauge, inBaseUnits(f.Borrowed, name), q.Name, string(name))
		r.set(demandGauge, inBaseUnits(f.Waiting, name), q.Name, string(name))
	}
	for name := range f.Entitlement {
		r.set(entitlementGauge, inBaseUnits(f.Entitlement, name), q.Name, string(name))
	}
	for name := range f.Limit {
		r.set(limitGauge, inBaseUnits(f.Limit, name), q.Name, string(name))
	}
}

func (r *sharingReport) set(desc *prometheus.Desc, value float64, labels ...string) {
	r.gauges = append(r.gauges, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

// inBaseUnits gives cores, bytes or pieces.
func inBaseUnits(amounts fit.Amounts, name corev1.ResourceName) float64 {
	return amounts.Quantity(name).AsApproximateFloat64()
}
