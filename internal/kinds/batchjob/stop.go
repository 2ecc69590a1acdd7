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
func (p *pass) stopMisfits() (kept []*member) {
	running := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !p.running(m) })
	slices.SortStableFunc(running, func(a, b *member) int { return compareProgress(b.pod, a.pod) })
	if !p.spec.indexed() {
		return running
	}
	taken := map[int]bool{}
	for _, m := range running {
		if !p.spec.wants(m.index) || taken[m.index] {
			p.stop(m, stopUncounted)
			continue
		}
		taken[m.index] = true
		kept = append(kept, m)
	}
	return kept
}

// compareProgress orders pods by how much work stopping them would waste.
func compareProgress(a, b *corev1.Pod) int {
	if order := cmp.Compare(progressRank(a), progressRank(b)); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(readySince(b), readySince(a)),
		cmp.Compare(tracking.Restarts(b), tracking.Restarts(a)),
		b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
	)
}

// readySince is in Unix seconds, and 0 for a pod that is not Ready.
func readySince(pod *corev1.Pod) int64 {
	if !tracking.Ready(pod) {
		return 0
	}
	return tracking.Condition(pod, corev1.PodReady).LastTransitionTime.Unix()
}

// progressRank ranks a pod by whether it has a node, then by phase, then by readiness.
func progressRank(pod *corev1.Pod) int {
	phases := []corev1.PodPhase{corev1.PodPending, corev1.PodUnknown, corev1.PodRunning}
	rank := 2 * slices.Index(phases, pod.Status.Phase)
	if pod.Spec.NodeName != "" {
		rank += 10
	}
	if tracking.Ready(pod) {
		rank++
	}
	return rank
}

// stopping returns the pods that are to be deleted.
func (p *pass) stopping() (pods []*corev1.Pod) {
	for _, m := range p.members {
		if !m.adopting && tracking.Active(m.pod) && !p.running(m) {
			pods = append(pods, m.pod)
		}
	}
	return pods
}

// stopAndRelease acts on what the ledger will say once it is stored.
func (p *pass) stopAndRelease() {
	awaitsMarks := p.MarkVictims(p.stopping())
	for _, m := range p.members {
		if m.adopting || (tracking.Active(m.pod) && awaitsMarks(m.pod)) {
			continue
		}
		switch a, open := p.attemptOf(m); {
		case !open:
			p.Act(tracking.Dismiss(m.pod)...)
		case a.stop != keepRunning && tracking.Active(m.pod):
			// If the pod has succeeded behind a stale view, this conflicts and the success is counted.
			p.Act(plan.Pods.Delete(m.pod).IfUnchanged(m.pod).
				Announcing(plan.Normal(p.job, "SuccessfulDelete", "Deleted pod: "+m.pod.Name)).
				OrWarn(p.job, "FailedDelete", "Error deleting"))
		}
	}
}
