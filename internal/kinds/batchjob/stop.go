package batchjob

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
)

// stop notes the intent to stop a pod. The first intent stands.
func (p *pass) stop(m *member, intent stopIntent) {
	if a, open := p.attemptOf(m); open && a.stop == keepRunning {
		a.stop = intent
		p.ledger.open[m.serial] = a
	}
}

// stopMisfits stops the pods whose index is invalid or has a better pod. It returns the
// other running pods, the most advanced first.
func (p *pass) stopMisfits() []*member {
	running := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !p.running(m) })
	slices.SortStableFunc(running, func(a, b *member) int { return compareProgress(b.pod, a.pod) })
	if !p.spec.indexed() {
		return running
	}
	taken := map[int]bool{}
	return slices.DeleteFunc(running, func(m *member) bool {
		misfit := !p.spec.wants(m.index) || taken[m.index]
		if misfit {
			p.stop(m, stopUncounted)
		}
		taken[m.index] = true
		return misfit
	})
}

// compareProgress orders pods by how much work stopping them would waste.
func compareProgress(a, b *corev1.Pod) int {
	if order := cmp.Compare(stage(a), stage(b)); order != 0 {
		return order
	}
	if tracking.Ready(a) {
		readySince := func(pod *corev1.Pod) int64 { return tracking.Condition(pod, corev1.PodReady).LastTransitionTime.Unix() }
		if order := cmp.Compare(readySince(b), readySince(a)); order != 0 {
			return order
		}
	}
	return cmp.Or(
		cmp.Compare(tracking.Restarts(b), tracking.Restarts(a)),
		b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
	)
}

// stage ranks a pod by whether it has a node, then by phase, then by readiness.
func stage(pod *corev1.Pod) int {
	rank := 2 * slices.Index(
		[]corev1.PodPhase{corev1.PodPending, corev1.PodUnknown, corev1.PodRunning},
		pod.Status.Phase,
	)
	if pod.Spec.NodeName != "" {
		rank += 10
	}
	if tracking.Ready(pod) {
		rank++
	}
	return rank
}

// stopAndRelease acts on what the ledger will say once it is stored.
func (p *pass) stopAndRelease() {
	for _, m := range p.members {
		switch a, open := p.attemptOf(m); {
		case m.adopting:
		case !open:
			p.actions = append(p.actions, tracking.Dismiss(m.pod)...)
		case a.stop != keepRunning && tracking.Active(m.pod):
			// If the pod has succeeded behind a stale view, this conflicts and the success is counted.
			p.actions = append(p.actions, plan.Pods.Delete(m.pod).IfUnchanged(m.pod).
				Announcing(plan.Normal(p.job, "SuccessfulDelete", "Deleted pod: "+m.pod.Name)).
				OrWarn(p.job, "FailedDelete", "Error deleting"))
		}
	}
}
