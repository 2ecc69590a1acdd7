package follow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/kinds/workload"
)

// nearDeadline is how long a run waits for a stalled job to fail by its own deadline.
const nearDeadline = 30 * time.Second

// cause returns why some of the job's work is not starting, and whether none of it is under way either.
func (j *Job) cause(now time.Time) (cause string, idle bool) {
	if j.State.Unclaimed() && now.Sub(j.submitted) > workload.UnclaimedPatience {
		return "no controller has taken it up; is Muster's controller running on this cluster?", true
	}
	cause = j.State.Blocker.Message
	idle = true
	if j.crashes >= why.CrashesInALoop && j.State.Failed == j.countedBefore && j.State.Deadline.IsZero() {
		cause = fmt.Sprintf(
			"it is crash-looping: %d pods in a row have failed, and none counts against a limit",
			j.crashes,
		)
	}
	pods := slices.SortedFunc(maps.Values(j.pods), func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, pod := range pods {
		podCause := why.PodCause(j.State, pod, now)
		cause = cmp.Or(cause, podCause)
		idle = idle && podCause != ""
	}
	return cause, idle && cause != ""
}

// stalls returns each unfinished job's cause, if none of them can progress. One that
// can may yet free what the others wait for.
func stalls(jobs []*Job, now time.Time) map[*Job]string {
	causes := map[*Job]string{}
	for _, j := range jobs {
		if !j.underWay() {
			continue
		}
		cause, idle := j.cause(now)
		if deadline := j.State.Deadline; !idle || (!deadline.IsZero() && deadline.Sub(now) < nearDeadline) {
			return nil
		}
		causes[j] = cause
	}
	return causes
}
