package audit

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"
	bus "volcano.sh/apis/pkg/apis/bus/v1alpha1"
)

func (v *volcanoJobs) settled(time.Time) {
	for _, j := range v.inOrder {
		over := j.end != nil || j.leaving() || j.Status.State.Phase == volcano.Aborted
		for _, r := range those(j.pods, func(r *replica) bool { return !r.left }) {
			switch {
			case r.held() && (over || r.ended()):
				j.about(j.last, r.last)(ItSettles, "pod %s of a Volcano Job stays held", r.Name)
			case r.active() && !j.leaving() && (over || r.late):
				j.about(j.last, r.last)(ItSettles, "pod %s of a Volcano Job keeps running", r.Name)
			}
		}
		if !j.leaving() {
			j.checkOutcomes(over)
		}
		if !over && !slices.ContainsFunc(j.pods, (*replica).terminating) {
			j.checkWaiting()
			j.checkPoliciesFired()
		}
	}
}

func (j *volcanoLife) checkOutcomes(over bool) {
	least := j.countNames(func(r *replica) bool {
		return r.succeededByItself() && !r.restarted() && j.latest[r.Name] == r
	})
	if j.Status.Succeeded < least {
		j.about(j.last)(ExactCounts, "succeeded is %d, and %d pods have succeeded", j.Status.Succeeded, least)
	}
	ended := j.countNames(func(r *replica) bool { return j.latest[r.Name] == r && (r.everSucceeded || r.everFailed) })
	if counted := j.Status.Succeeded + j.Status.Failed; counted > ended {
		j.about(
			j.last,
		)(
			ExactCounts,
			"%d pods are counted, and only %d of the latest attempts have ended",
			counted,
			ended,
		)
	}
	if names := slices.Sorted(maps.Keys(j.gangs)); over && len(names) > 0 {
		j.about(j.last, j.gangs[names[0]])(ItSettles, "gang %s outlives its job", names[0])
	}
}

func (j *volcanoLife) checkWaiting() {
	status := j.Status
	replicas := int32(0)
	for _, t := range j.Spec.Tasks {
		replicas += t.Replicas
	}
	finished := status.Succeeded + status.Failed
	started := finished + j.countNames(func(r *replica) bool { return r.active() && r.Spec.NodeName != "" })
	running := j.countNames(func(r *replica) bool { return r.active() && r.Status.Phase == corev1.PodRunning })
	switch report := j.about(j.last); {
	case status.State.Phase != volcano.Pending && status.State.Phase != volcano.Running:
		report(ItSettles, "the job stays in the phase %q", status.State.Phase)
	case replicas > 0 && finished >= replicas:
		report(ItSettles, "all pods have finished, and the job has not")
	case j.Spec.MinSuccess != nil && status.Succeeded >= *j.Spec.MinSuccess:
		report(ItSettles, "the job has its minSuccess, and has not finished")
	case status.Running != running:
		report(ItSettles, "the status shows %d running pods, and there are %d", status.Running, running)
	case (started < replicas) != (status.State.Message != ""):
		report(ItSaysWhy, "%d of %d pods have started, and the status says %q", started, replicas, status.State.Message)
	}
}

// checkPoliciesFired finds a failure or an eviction that its policy has not answered.
func (j *volcanoLife) checkPoliciesFired() {
	for _, r := range j.pods {
		if r.overtaken() || r.late || r.recalled() || r.everSucceeded {
			continue
		}
		var event bus.Event
		switch {
		case r.ownEnd != nil && !r.deleted():
			event = bus.PodFailedEvent
		// A gated pod has lost no work, and a failed one may have failed before its kubelet heard of the delete.
		case r.evicted && !gated(r.Pod) && (!r.everFailed || r.Status.ObservedGeneration == r.Generation):
			event = bus.PodEvictedEvent
		default:
			continue
		}
		policy := j.policyFor(r, event)
		if policy.Action != "" && policy.Action != bus.ResumeJobAction &&
			(policy.Timeout == nil || event == bus.PodFailedEvent) {
			j.about(r.last, j.last)(ItSettles, "%s of pod %s has not led to %s", event, r.Name, policy.Action)
		}
	}
}
