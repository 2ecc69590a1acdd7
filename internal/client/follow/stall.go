package follow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds/workload"
)

const (
	// nearTimer is how long a run waits for a stalled job's own deadline or back-off to end.
	nearTimer = 30 * time.Second
	// After a gang has ended, the statuses in a line go on saying that there is no room until the controller has
	// started the next. That takes it longer the more jobs it has, so each job in line adds to the patience.
	patiencePerJobInLine = time.Second
	maxPatienceForALine  = time.Minute
)

// turnReasons are those that the end of another job can remove.
var turnReasons = []tracking.Reason{
	tracking.Queued,
	tracking.NoRoom,
	tracking.QueueLimit,
	tracking.Quota,
	tracking.QuotaExceeded,
}

// passingReasons are those of a gang that goes on without anyone's help.
var passingReasons = []tracking.Reason{
	tracking.Provisioning,
	tracking.NodeRefused,
	tracking.Evicting,
	tracking.Evicted,
	tracking.Preempted,
}

// cause returns why some of the job's work is not starting, and whether none of it is under way either.
func (j *Job) cause(now time.Time) (cause string, idle bool) {
	if j.State.Unclaimed() && now.Sub(j.submitted) > workload.UnclaimedPatience {
		return "no controller has taken it up; is Muster's controller running on this cluster?", true
	}
	cause = j.State.Blocker.Message
	if j.crashLooping() {
		const looping = "it is crash-looping: %d pods in a row have failed, and none counts against a limit"
		cause = fmt.Sprintf(looping, j.crashes)
	}
	allStuck := true
	byName := func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }
	for _, pod := range slices.SortedFunc(maps.Values(j.pods), byName) {
		podCause := why.PodCause(j.State, pod, now)
		cause = cmp.Or(cause, podCause)
		allStuck = allStuck && podCause != ""
	}
	return cause, allStuck && cause != ""
}

// crashLooping is false for a parent, whose state does not show what its jobs count.
func (j *Job) crashLooping() bool {
	uncounted := j.State.Failed == j.countedBefore && j.kind.Parent == nil
	return j.crashes >= why.CrashesInALoop && uncounted && j.State.Deadline.IsZero()
}

// inLine reports whether the job waits for room that others may free, or for the controller to get to it.
func (j *Job) inLine() bool {
	return j.State.Unclaimed() || slices.Contains(turnReasons, j.State.Blocker.Cause())
}

// waitPasses reports whether what the job waits for comes by itself.
func (j *Job) waitPasses() bool {
	return slices.Contains(passingReasons, j.State.Blocker.Reason) || why.AwaitsMinRuntime(j.State.Blocker)
}

// timerEndsSoon reports whether the job's deadline or the end of its back-off is about to move it on.
func (j *Job) timerEndsSoon(now time.Time) bool {
	if deadline := j.State.Deadline; !deadline.IsZero() && deadline.Sub(now) < nearTimer {
		return true
	}
	left := j.kind.RetryAt(j.typed, now).Sub(now)
	return left > 0 && left < nearTimer && !j.crashLooping() && !j.State.Suspended
}

// stall is a moment at which no job of a run can progress.
type stall struct {
	causes map[*Job]string
	inLine int
}

// findStall returns nil if any job can progress, since that one may yet free what the others wait for.
func findStall(jobs []*Job, now time.Time, options Options) *stall {
	found := &stall{causes: map[*Job]string{}}
	onlyQueued := true
	for _, job := range jobs {
		if !job.underWay() {
			continue
		}
		cause, idle := job.cause(now)
		getsNodes := options.NodesCome && job.State.Blocker.Reason == tracking.AwaitsNodes
		if !idle || getsNodes || job.waitPasses() || job.timerEndsSoon(now) {
			return nil
		}
		found.causes[job] = cause
		onlyQueued = onlyQueued && job.State.Blocker.Reason == tracking.Queued
		if job.inLine() {
			found.inLine++
		}
	}
	if onlyQueued {
		// Someone is first in line, and has yet to be told. A line is stuck only if its head is.
		return nil
	}
	return found
}

// patience is how long the stall must last to end the run.
func (s *stall) patience(base time.Duration) time.Duration {
	behindTheHead := time.Duration(max(s.inLine-1, 0))
	return base + min(behindTheHead*patiencePerJobInLine, maxPatienceForALine)
}

// explainSilence looks for the cause of each stalled job that has no status in the controller's events.
func (f *Follower) explainSilence(ctx context.Context) {
	for _, job := range f.jobs {
		if job.Stall == "" || !job.State.Unclaimed() {
			continue
		}
		// Without the events, the cause that is known already still holds.
		if writes, _ := why.FailedWrites(ctx, f.client.Typed, job.Object); len(writes) > 0 {
			job.Stall = writes[0].Message
		}
	}
}
