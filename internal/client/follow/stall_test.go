package follow

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/kinds/batchjob"
)

const basePatience = 3 * time.Second

// scriptedRun is a follower whose clock and jobs the test moves.
type scriptedRun struct {
	*Follower
	now time.Time
}

// newRun follows one Job for each reason.
func newRun(reasons ...string) *scriptedRun {
	r := &scriptedRun{
		Follower: New(nil, nil, Options{StallPatience: basePatience, Quiet: true}),
		now:      time.Unix(1e9, 0),
	}
	r.lastProgress = r.now
	for i, reason := range reasons {
		job := newJob(batchjob.Definition.Job, nil)
		job.submitted = r.now
		r.jobs = append(r.jobs, job)
		r.show(i, "Blocked", reason)
	}
	return r
}

// show gives a Job one condition, or no status at all if the reason is empty.
func (r *scriptedRun) show(i int, condition, reason string) {
	obj := &unstructured.Unstructured{Object: map[string]any{}}
	obj.SetUID(types.UID(fmt.Sprint(i)))
	if reason != "" {
		fields := map[string]any{"type": condition, "status": "True", "reason": reason, "message": "as " + reason}
		obj.Object["status"] = map[string]any{"conditions": []any{fields}}
	}
	r.update(r.jobs[i], obj, false, r.now)
}

// wait returns how long the run went on, in steps of a second up to a limit, and whether it ended.
func (r *scriptedRun) wait(limit time.Duration) (took time.Duration, ended bool) {
	for took < limit {
		r.now = r.now.Add(time.Second)
		took += time.Second
		if r.review(r.now) {
			return took, true
		}
	}
	return took, false
}

func line(head, others string, length int) []string {
	reasons := []string{head}
	for len(reasons) < length {
		reasons = append(reasons, others)
	}
	return reasons
}

func TestALongLineBehindASlowControllerIsNoStall(t *testing.T) {
	for _, others := range []string{"Queued", "NoRoom", "QueueLimit", ""} {
		r := newRun(line("NoRoom", others, 1000)...)
		for i := range 1000 {
			// Nothing runs between two gangs, and the statuses do not show that one ran until it has ended.
			gap := time.Second
			if i < 5 {
				gap = 45 * time.Second
			}
			if _, ended := r.wait(gap); ended {
				t.Fatalf("with %q, the run gave up after %d jobs: %s", others, i, r.jobs[i].Stall)
			}
			r.show(i, "Complete", "CompletionsReached")
		}
		if _, ended := r.wait(time.Second); !ended {
			t.Errorf("with %q, the run outlasts its jobs", others)
		}
	}
}

func TestJobsThatOnlyWaitForTheirTurnNeverStall(t *testing.T) {
	for _, reasons := range [][]string{{"Queued", "Queued"}, {"Provisioning", "NoRoom"}} {
		if took, ended := newRun(reasons...).wait(time.Hour); ended {
			t.Errorf("%s: the run gave up after %s", reasons, took)
		}
	}
}

func TestAWaitForWhatNeverComesEndsTheRun(t *testing.T) {
	reasons := []string{
		"Volume", "ForeignGate", "NoQueue", "BadQueue", "QueueForbidden", "NoPriorityClass", "Refused", "NoRoom",
	}
	for _, reason := range reasons {
		r := newRun(reason)
		if took, _ := r.wait(time.Hour); took != basePatience || r.jobs[0].Stall != "as "+reason {
			t.Errorf("%s: the run took %s, and its cause is %q", reason, took, r.jobs[0].Stall)
		}
	}
}

func TestALineWhoseHeadIsStuckEndsTheRun(t *testing.T) {
	for length, want := range map[int]time.Duration{2: 4 * time.Second, 1000: 63 * time.Second} {
		r := newRun(line("NoRoom", "Queued", length)...)
		if took, _ := r.wait(time.Hour); took != want || r.jobs[0].Stall != "as NoRoom" {
			t.Errorf("a line of %d took %s, want %s; its cause is %q", length, took, want, r.jobs[0].Stall)
		}
	}
}
