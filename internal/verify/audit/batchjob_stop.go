package audit

import (
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// demand is the part of a Job that users can change, and that says which pods it wants.
type demand struct {
	parallelism, completions int
	suspended, queued        bool
}

func demandOf(job *batchv1.Job) demand {
	_, queued := job.Labels["muster.dev/queue"]
	return demand{
		parallelism: int(ptr.Deref(job.Spec.Parallelism, 1)),
		completions: int(ptr.Deref(job.Spec.Completions, math.MaxInt32)),
		suspended:   ptr.Deref(job.Spec.Suspend, false),
		queued:      queued,
	}
}

// mayStop reports whether anything but a verdict justifies stopping a pod without counting it.
func (j *jobLife) mayStop(m *member) bool {
	recalled := j.takeBacks.recalls(m.Pod) || j.recalledGuest(m.Pod) || j.roundEnded(m)
	if m.crowded || gated(m.Pod) || recalled || awaitsVolcano(m.Pod) {
		return true
	}
	demands := j.demands.since(m.first.requested())
	before := demands[0]
	for _, d := range demands {
		shrunk := d.parallelism < before.parallelism || d.completions < before.completions
		if d.suspended || shrunk || d.queued != before.queued {
			return true
		}
		before = d
	}
	return false
}

// markCrowded notes that the Job has more pods than it wants, so that any of them may be the one to go.
func (j *jobLife) markCrowded() {
	for _, m := range j.current() {
		m.crowded = true
	}
}

// mostParallel is the highest parallelism that any of the pods may have been made for.
func (j *jobLife) mostParallel(pods []*member) (most int) {
	requested := make([]time.Time, len(pods))
	for i, m := range pods {
		requested[i] = m.first.requested()
	}
	for _, d := range j.demands.since(slices.MinFunc(requested, time.Time.Compare)) {
		most = max(most, d.parallelism)
	}
	return most
}

// dropped reports whether the Job has been without a pod's index at any time since it asked for the pod.
func (j *jobLife) dropped(m *member) bool {
	demands := j.demands.since(m.first.requested())
	return slices.ContainsFunc(demands, func(d demand) bool { return m.index >= d.completions })
}

// hadGuest reports whether the Job has adopted a pod of an index, which brings its own count of failures.
func (j *jobLife) hadGuest(index int) bool {
	return slices.ContainsFunc(j.byIndex[index], func(m *member) bool { return m.guest })
}
