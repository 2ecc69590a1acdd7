package batchjob

import (
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/gang"
)

// Progress is how far a Job is, as its host needs to know that.
type Progress struct {
	// Wanted is how many members the Job needs when it is not suspended.
	Wanted int
	// Indexes says which those members are, if each index has its own.
	Indexes []int
	// Ready is set if as many pods as run at once are ready or have succeeded.
	Ready bool
	// Complete is set once the Job has ended well. Failing is set from a verdict of failure on.
	Complete, Failing bool
	// Busy is set while a pod has yet to end, or to be counted.
	Busy bool
	// Stopping is set while a pod of an earlier round would keep the Job from filling new seats.
	Stopping bool
	// Outside has the active pods that are in no gang, since they were made before the host had a queue.
	Outside []Outsider
}

// Outsider is a pod that runs outside its host's gang.
type Outsider struct {
	// Index is 0 in a Job that has none.
	Index int
	Node  string
}

// Width is the most pods that a Job runs at once.
func Width(s *batchv1.JobSpec) int {
	return int(min(ptr.Deref(s.Parallelism, 1), ptr.Deref(s.Completions, math.MaxInt32)))
}

// ProgressOf goes by the Job's stored status and its pods.
func ProgressOf(view plan.View, job *batchv1.Job, host *gang.Membership) Progress {
	resumed := job.Spec
	resumed.Suspend = nil
	p := &pass{spec: spec{JobSpec: &resumed}, request: request{job: job}, status: job.Status.DeepCopy()}
	p.readIndexes()

	pods := owner.PodsOf(view, job)
	progress := Progress{Complete: trueCondition(p.status, batchv1.JobComplete) != nil, Busy: len(pods) > 0}
	var running, ready int
	var outside []int
	for _, pod := range pods {
		if host.Outdates(pod) {
			// If the server refuses to let go of gated pods, each further gang would leave more of them behind.
			unreleased := tracking.Gated(pod) && tracking.Held(pod)
			progress.Stopping = progress.Stopping || p.spec.keepsPlace(pod) || unreleased
			continue
		}
		if !tracking.Active(pod) {
			continue
		}
		running++
		if tracking.Ready(pod) {
			ready++
		}
		if !gang.Enrolled(pod) {
			index := indexOf(job, pod)
			outside = append(outside, index)
			progress.Outside = append(progress.Outside, Outsider{Index: max(0, index), Node: pod.Spec.NodeName})
		}
	}
	decided := storedVerdict(p.status)
	progress.Failing = decided != nil && decided.interim == batchv1.JobFailureTarget
	progress.Ready = progress.Complete || p.successes()+ready >= Width(&job.Spec)
	if decided != nil {
		return progress
	}
	progress.Wanted = max(0, p.wanted(running)-len(outside))
	if p.placesIndexes() {
		seatless := p.completed.Union(p.failed).With(slices.DeleteFunc(outside, lacksIndex)...)
		progress.Indexes = slices.Collect(seatless.Missing(p.spec.completions()))
	}
	return progress
}

func lacksIndex(index int) bool { return index == noIndex }

// keepsPlace reports whether a pod counts against the parallelism.
func (s spec) keepsPlace(pod *corev1.Pod) bool {
	return tracking.Active(pod) || (tracking.Terminating(pod) && !s.replacesTerminating())
}

// SamplePod returns a pod like those of a Job.
func SamplePod(job *batchv1.Job) *corev1.Pod {
	index := noIndex
	if (spec{JobSpec: &job.Spec}).indexed() {
		index = 0
	}
	return newPod(job, 0, index, failures{})
}

// HostRound returns the latest round of its host's gang of which a Job has stored that it knows.
func HostRound(job *batchv1.Job) int {
	stored, _ := tracking.ReadLedger[ledger](job)
	return stored.hostRound
}
