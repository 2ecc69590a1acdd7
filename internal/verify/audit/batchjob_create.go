package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// checkCreate checks promise 1 on a pod that is not yet among the Job's.
func (j *jobLife) checkCreate(m *member) {
	l := landing{pod: m.first, end: j.end, deletion: j.deletion}
	if twin := j.byName[m.Name]; twin != nil {
		l.twinGone = twin.last
	}
	m.afterVerdict = j.verdict != nil
	m.late = j.checkLanding(l)
	if m.late {
		return
	}
	if m.afterVerdict && !m.first.sentBefore(j.verdict) {
		report := j.about(j.verdict, m.first)
		report(NoSurplusPod, "pod %s was made after its Job's verdict, and was not sent before", m.Name)
		return
	}
	j.checkSurplus(m)
	j.checkGated(m)
}

// own reports whether the Job made the pod on purpose, and still has it.
func (m *member) own() bool { return !m.guest && !m.left && !m.strayed && !m.late }

// won reports whether the pod has done its piece of the Job's work.
func (m *member) won() bool {
	return m.own() && m.ownEnd != nil && m.Status.Phase == corev1.PodSucceeded
}

func (j *jobLife) checkSurplus(m *member) {
	running := those(j.current(), func(other *member) bool {
		// With a failure policy, a pod keeps its place until it has ended.
		return other.own() && (other.active() || (other.terminating() && j.Spec.PodFailurePolicy != nil))
	})
	twins := those(running, func(other *member) bool { return j.indexed() && other.index == m.index })
	places := j.mostParallel(slices.Concat(running, []*member{m}))
	switch {
	case len(twins) > 0:
		j.beside(twins, m)(NoSurplusPod, "pod %s was made although index %d had a pod", m.Name, m.index)
	case len(running) >= places:
		j.beside(running, m)(NoSurplusPod, "pod %s was made although the Job had its %d pods", m.Name, places)
	case j.indexed():
		winners := those(j.byIndex[m.index], func(other *member) bool { return other.won() && !j.dropped(other) })
		if len(winners) > 0 {
			j.beside(winners, m)(NoSurplusPod, "pod %s was made although index %d had succeeded", m.Name, m.index)
		}
	case len(running)+len(j.successes) >= j.completions():
		winners := those(j.successes, (*member).won)
		if len(running)+len(winners) >= j.completions() {
			report := j.beside(slices.Concat(winners, running), m)
			report(
				NoSurplusPod,
				"pod %s was made although %d pods had succeeded and %d were running, for %d completions",
				m.Name,
				len(winners),
				len(running),
				j.completions(),
			)
		}
	}
}

// beside reports on a surplus pod, with the last few others as evidence. Stopping any of them is no further fault.
func (j *jobLife) beside(others []*member, m *member) reporter {
	const shown = 3
	m.crowded = true
	j.markCrowded()
	var evidence []*Write
	for _, other := range others[max(0, len(others)-shown):] {
		evidence = append(evidence, other.last)
	}
	return j.about(append(evidence, m.first)...)
}
