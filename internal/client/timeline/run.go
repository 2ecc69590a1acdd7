package timeline

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/core/tracking"
)

// certainlyLate is how long after a container's own start a write must come to be late. That start is rounded down to
// a second, and a node may take another to report it.
const certainlyLate = 2

// correctRun takes the times of a pod that has just ended from its containers, if no write showed in time that it ran.
// A busy node reports a short run all at once. The containers' times are in whole seconds, so writes are preferred.
func (t *timeline) correctRun(p *pod, seenRunning bool) {
	started, finished := runOf(p.latest)
	if started.IsZero() {
		return
	}
	ran := seconds(finished.Sub(started).Seconds())
	seenLate := p.Started >= t.at(started)+certainlyLate && p.Ended-p.Started < ran
	if seenRunning && !seenLate {
		return
	}
	p.Rough = true
	p.Ended = min(p.Ended, max(t.at(finished)+1, p.Created+ran))
	p.Started = max(p.Created, p.Ended-ran)
}

// runOf returns when the first of a pod's containers started and the last one finished, or zeros if none says.
func runOf(obj *corev1.Pod) (started, finished time.Time) {
	for _, status := range tracking.Containers(obj) {
		for _, exit := range []*corev1.ContainerStateTerminated{
			status.LastTerminationState.Terminated,
			status.State.Terminated,
		} {
			// A kubelet gives a container that could not start the time zero of Unix.
			if exit == nil || exit.StartedAt.Unix() <= 0 || exit.FinishedAt.Before(&exit.StartedAt) {
				continue
			}
			if started.IsZero() || exit.StartedAt.Time.Before(started) {
				started = exit.StartedAt.Time
			}
			if exit.FinishedAt.After(finished) {
				finished = exit.FinishedAt.Time
			}
		}
	}
	return started, finished
}
