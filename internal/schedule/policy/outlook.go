package policy

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	quotas "k8s.io/apiserver/pkg/quota/v1"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/fit"
)

// Obstacles returns, for each gang, what would keep it from starting even if all other gangs ended.
func Obstacles(in Input) []Cause {
	d := newDecision(in)
	d.divide(d.entries)
	causes := make([]Cause, len(d.entries))
	for i := range d.entries {
		causes[i] = d.lastingObstacleTo(&d.entries[i])
	}
	return causes
}

func (d *decision) lastingObstacleTo(e *entry) Cause {
	cause := d.obstacleTo(e)
	if e.mayAsk() && cause.Reason == tracking.Topology && len(d.cluster.ZonesFor(e.Required.Demands)) == 0 {
		cause = Cause{}
	}
	for _, c := range d.chargesOfBatch(e, e.Required) {
		cause = cmp.Or(cause, c.over(nil))
	}
	if cause.isSet() {
		return cause
	}
	if e.mayAsk() && !d.couldEverFit(e.Required, nil) {
		return Cause{Reason: tracking.AwaitsNodes, Message: "needs nodes that an autoscaler has yet to add"}
	}
	return d.obstacleOfNodes(e.Required)
}

// PodObstacles is Obstacles for pods of no gang.
func PodObstacles(in Input, demands []fit.Demand) []Cause {
	d := newDecision(in)
	causes := make([]Cause, len(demands))
	for i := range demands {
		causes[i] = d.obstacleOfNodes(Batch{Demands: demands[i : i+1]})
	}
	return causes
}

func (d *decision) obstacleOfNodes(b Batch) Cause {
	if cause := d.obstacleToPods(b); cause.isSet() || d.couldEverFit(b, nil) {
		return cause
	}
	message := "does not fit even on empty nodes: " + d.clusterWithoutGangs().Explain(b.Demands)
	return Cause{Reason: tracking.NoRoom, Message: message}
}

// Recount returns a quota whose use is that of some pods alone.
func Recount(quota *corev1.ResourceQuota, pods []*corev1.Pod) *corev1.ResourceQuota {
	state := newQuotaState(quota)
	recounted := *quota
	recounted.Status.Used = corev1.ResourceList{}
	for _, pod := range pods {
		recounted.Status.Used = quotas.Add(recounted.Status.Used, state.usageOf(pod))
	}
	return &recounted
}

// Departs reports whether a pod is leaving, and is not so late that nothing may count on that.
func (p Pod) Departs(now time.Time) bool {
	return p.Leaving && (p.Due.IsZero() || p.Due.Add(stopPatience).After(now))
}
