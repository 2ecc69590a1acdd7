package controller

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/gang"
)

var (
	passSeconds = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_pass_duration_seconds",
		Help:    "Time from the start of a decision until its plan was carried out or failed.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"kind", "result"})
	requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_requests_total",
		Help: "Requests that plans asked for, by outcome: applied, conflict, refused or unknown.",
	}, []string{"resource", "verb", "outcome"})
	gangWaitSeconds = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "muster_gang_wait_seconds",
		Help:    "Time from a gang's request until it was given room.",
		Buckets: prometheus.ExponentialBuckets(1, 4, 10),
	}, []string{"queue"})
	takeBacks = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_gangs_taken_back_total",
		Help: "Gangs that were given room and could not start.",
	}, []string{"queue", "reason"})
	evictions = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_evictions_total",
		Help: "Evictions of a queue's gangs, by cause (Reclaim or Preempt) and extent (whole or part).",
	}, []string{"queue", "cause", "extent"})
	withdrawals = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "muster_node_requests_withdrawn_total",
		Help: "Requests for nodes that no autoscaler met in time, or that their gangs could not use.",
	}, []string{"queue"})
	watchFailing = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "muster_watch_failing",
		Help: "1 while the leader cannot list or watch a resource.",
	}, []string{"resource"})
	callbackPanics = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "muster_callback_panics_total",
		Help: "Panics of an index or a watch callback. Each is a bug, and the log names the object.",
	})
)

// addRuntimeMetrics fails only where they are there already: controller-runtime adds them to any program that links
// its own controllers, as muster does for JobSet.
func addRuntimeMetrics() {
	_ = metrics.Registry.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	_ = metrics.Registry.Register(collectors.NewGoCollector())
}

// The extents of an eviction.
const (
	whole = "whole"
	part  = "part"
)

// startCounters makes a queue's counters of rare events appear at 0. Prometheus sees no increase in a series that
// begins at 1.
func startCounters(queue string) {
	withdrawals.WithLabelValues(queue)
	for _, reason := range []string{gang.NotCreated, gang.NotBound, gang.SeatLost} {
		takeBacks.WithLabelValues(queue, reason)
	}
	for _, cause := range []v1alpha1.EvictionCause{v1alpha1.Reclaim, v1alpha1.Preempt} {
		evictions.WithLabelValues(queue, string(cause), whole)
		evictions.WithLabelValues(queue, string(cause), part)
	}
}

func countPass(reconciler plan.Reconciler, took time.Duration, err error) {
	result := "success"
	if err != nil {
		result = "error"
	}
	passSeconds.WithLabelValues(reconciler.Name(), result).Observe(took.Seconds())
}

func countEffect(effect plan.Effect, outcome plan.Outcome) {
	resource := effect.Target.Resource.GroupResource().String()
	requests.WithLabelValues(resource, string(effect.Verb), string(outcome)).Inc()
	if outcome != plan.Applied {
		return
	}
	g, _ := effect.Object.(*v1alpha1.Gang)
	switch effect.Milestone {
	case plan.Placed:
		gangWaitSeconds.WithLabelValues(g.Spec.Queue).Observe(time.Since(g.CreationTimestamp.Time).Seconds())
	case plan.TakenBack:
		takeBacks.WithLabelValues(g.Spec.Queue, g.Status.Reason).Inc()
	case plan.Withdrawn:
		withdrawals.WithLabelValues(g.Spec.Queue).Inc()
	case plan.Evicted:
		countEviction(g)
	}
}

func countEviction(victim *v1alpha1.Gang) {
	latest := victim.Status.Evictions[len(victim.Status.Evictions)-1]
	extent := whole
	if len(latest.Members) > 0 {
		extent = part
	}
	evictions.WithLabelValues(victim.Spec.Queue, string(latest.Cause), extent).Inc()
}
