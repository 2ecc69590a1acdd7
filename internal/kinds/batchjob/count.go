package batchjob

import (
	"cmp"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/core/intset"
	"muster.dev/muster/internal/core/tracking"
)

// maxUncounted bounds the pod UIDs that are listed in the status at one time.
const maxUncounted = 500

// readIndexes loads the settled indexes, less those that an elastic Job has dropped.
func (p *pass) readIndexes() {
	if p.status.UncountedTerminatedPods == nil {
		p.status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	// The API server has validated both lists.
	completed, _ := intset.Parse(p.status.CompletedIndexes)
	failed, _ := intset.Parse(ptr.Deref(p.status.FailedIndexes, ""))
	p.completed = completed.Below(p.spec.completions())
	p.failed = failed.Below(p.spec.completions())
}

func (p *pass) settled(index int) bool { return p.completed.Has(index) || p.failed.Has(index) }

func (p *pass) successes() int {
	if p.spec.indexed() {
		return p.completed.Len()
	}
	return int(p.status.Succeeded) + len(p.status.UncountedTerminatedPods.Succeeded)
}

func (p *pass) failures() int {
	return int(p.status.Failed) + len(p.status.UncountedTerminatedPods.Failed)
}

// countReleased moves the pods that are recorded and released into the counters.
func (p *pass) countReleased() {
	held := map[types.UID]bool{}
	for _, m := range p.members {
		held[m.pod.UID] = tracking.Held(m.pod)
	}
	count := func(listed *[]types.UID, counter *int32) {
		before := len(*listed)
		*listed = slices.DeleteFunc(*listed, func(uid types.UID) bool { return !held[uid] })
		*counter += int32(before - len(*listed))
	}
	count(&p.status.UncountedTerminatedPods.Succeeded, &p.status.Succeeded)
	count(&p.status.UncountedTerminatedPods.Failed, &p.status.Failed)
}

// outcome is what an attempt comes to.
type outcome int

const (
	undecided outcome = iota
	succeeded
	failed
	// failedByVerdict is the outcome of a pod that was stopped because its Job had failed.
	failedByVerdict
	discarded
)

func (p *pass) outcomeOf(m *member) outcome {
	a, open := p.attemptOf(m)
	pod := m.pod
	switch {
	case !open, m.adopting, tracking.Active(pod):
		return undecided
	case !p.spec.wants(m.index):
		return discarded
	case a.stop == stopUncounted && !tracking.EndedOnItsOwn(pod):
		return discarded
	case a.stop != stopAsFailed && p.blameless(pod) && !tracking.SucceededOnItsOwn(pod):
		return discarded
	case a.stop == stopAsFailed && !tracking.EndedOnItsOwn(pod):
		return failedByVerdict
	case pod.Status.Phase == corev1.PodSucceeded:
		return succeeded
	case pod.Status.Phase == corev1.PodFailed, p.spec.replacesTerminating():
		return failed
	default:
		return undecided
	}
}

// recordFinished closes the attempts that have an outcome, oldest first. It returns the
// verdict of the first failure that a FailJob rule matched, if any.
func (p *pass) recordFinished() (failJob *verdict) {
	ended := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return p.outcomeOf(m) == undecided })
	slices.SortStableFunc(ended, func(a, b *member) int {
		return tracking.FinishTime(a.pod).Compare(tracking.FinishTime(b.pod))
	})
	for i, m := range ended {
		if p.uncounted() >= maxUncounted {
			p.backlog = len(ended) - i
			break
		}
		switch p.outcomeOf(m) {
		case succeeded:
			p.recordSuccess(m)
		case failed:
			failJob = cmp.Or(failJob, p.recordFailure(m))
		case failedByVerdict:
			p.recordStopped(m)
		}
		delete(p.ledger.open, m.serial)
	}
	maps.DeleteFunc(p.ledger.retries, func(index int, _ failures) bool {
		return p.settled(index) || !p.spec.wants(index)
	})
	return failJob
}

// uncounted returns how many pods are recorded in the status, and not yet in its counters.
func (p *pass) uncounted() int {
	listed := p.status.UncountedTerminatedPods
	return len(listed.Succeeded) + len(listed.Failed)
}

// recordStopped counts a pod that Muster stopped. Its exit code says nothing about the work, so no rule sees that.
func (p *pass) recordStopped(m *member) {
	match := matchFailurePolicy(p.spec.PodFailurePolicy, m.pod.Status.Conditions, nil)
	if match.action != batchv1.PodFailurePolicyActionIgnore {
		p.status.UncountedTerminatedPods.Failed = append(p.status.UncountedTerminatedPods.Failed, m.pod.UID)
	}
}

func (p *pass) recordSuccess(m *member) {
	p.ledger.streak = failures{}
	switch {
	case !p.spec.indexed():
		p.status.UncountedTerminatedPods.Succeeded = append(p.status.UncountedTerminatedPods.Succeeded, m.pod.UID)
	case !p.settled(m.index):
		p.completed = p.completed.With(m.index)
	}
}

func (p *pass) recordFailure(m *member) (failJob *verdict) {
	match := matchFailurePolicy(p.spec.PodFailurePolicy, m.pod.Status.Conditions, tracking.Containers(m.pod))
	if match.action != batchv1.PodFailurePolicyActionIgnore {
		p.status.UncountedTerminatedPods.Failed = append(p.status.UncountedTerminatedPods.Failed, m.pod.UID)
	}
	// A node whose clock runs ahead must not stretch the back-off.
	when := min(max(tracking.FinishTime(m.pod).Unix(), 0), p.Now.Unix())
	if p.spec.limitsPerIndex() {
		p.chargeIndex(m.index, match.action, when)
	} else {
		// Ignored failures lengthen the wait too, or a pod that fails at once would spin.
		streak := failures{counted: p.ledger.streak.counted + 1, last: when}
		p.ledger.streak = streak.shortenedTo(p.maxBackOffAfter(match.action))
	}
	if match.action == batchv1.PodFailurePolicyActionFailJob {
		return failure(batchv1.JobReasonPodFailurePolicy, match.message(m.pod))
	}
	return nil
}

// maxBackOffAfter leaves an ignored failure its whole back-off, since no limit would end a loop of those.
func (p *pass) maxBackOffAfter(action batchv1.PodFailurePolicyAction) time.Duration {
	if action == batchv1.PodFailurePolicyActionIgnore {
		return 0
	}
	return p.maxBackOff
}

func (p *pass) chargeIndex(index int, action batchv1.PodFailurePolicyAction, when int64) {
	tally := p.ledger.retries[index]
	tally.last = when
	if action == batchv1.PodFailurePolicyActionIgnore {
		tally.ignored++
	} else {
		tally.counted++
	}
	p.ledger.retries[index] = tally.shortenedTo(p.maxBackOffAfter(action))
	exhausted := tally.counted > int(*p.spec.BackoffLimitPerIndex)
	if (exhausted || action == batchv1.PodFailurePolicyActionFailIndex) && !p.settled(index) {
		p.failed = p.failed.With(index)
	}
}
