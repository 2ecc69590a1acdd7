package audit

import corev1 "k8s.io/api/core/v1"

// checkCreate checks promise 1 on a pod that is not yet among the Job's.
func (j *jobLife) checkCreate(m *member) {
	m.afterVerdict = j.verdict != nil
	switch twin := j.byName[m.Name]; {
	case j.leaving():
		m.late = true
		j.about(j.last, m.first)(LateCreate, "pod %s landed after its Job was deleted", m.Name)
	case j.end != nil:
		m.late = true
		j.about(j.end, m.first)(LateCreate, "pod %s landed after its Job had ended", m.Name)
	case twin != nil:
		m.late = true
		j.about(twin.first, twin.last, m.first)(LateCreate, "pod %s landed after its twin was gone", m.Name)
		j.list[len(j.list)-1].Repeat = true
	default:
		j.checkSurplus(m)
	}
}

func (j *jobLife) checkSurplus(m *member) {
	own := func(other *member) bool { return !other.guest && !other.left && !other.strayed && !other.late }
	running := those(j.current(), func(other *member) bool {
		// With a failure policy, a pod keeps its place until it has ended.
		return own(other) && (other.active() || (other.terminating() && j.Spec.PodFailurePolicy != nil))
	})
	done := func(other *member) bool {
		return own(other) && other.ownEnd != nil && other.Status.Phase == corev1.PodSucceeded
	}
	sameIndex := func(other *member) bool { return j.indexed() && other.index == m.index }
	surplus := func(others []*member, format string, args ...any) {
		j.mayStopPods = true
		var evidence []*Write
		for _, other := range others[max(0, len(others)-3):] {
			evidence = append(evidence, other.last)
		}
		j.about(
			append(evidence, m.first)...)(
			NoSurplusPod,
			"pod %s was made although "+format,
			append([]any{m.Name}, args...)...)
	}
	switch twins := those(running, sameIndex); {
	case len(twins) > 0:
		surplus(twins, "index %d had a pod", m.index)
	case len(running) >= j.mostParallel:
		surplus(running, "the Job had its %d pods", j.mostParallel)
	case j.indexed():
		if winners := those(j.byIndex[m.index], done); len(winners) > 0 && m.index < j.fewestCompletions {
			surplus(winners, "index %d had succeeded", m.index)
		}
	case len(running)+len(j.successes) >= j.completions():
		if winners := those(j.successes, done); len(running)+len(winners) >= j.completions() {
			surplus(
				append(winners, running...),
				"%d pods had succeeded and %d were running, for %d completions",
				len(winners),
				len(running),
				j.completions(),
			)
		}
	}
}
