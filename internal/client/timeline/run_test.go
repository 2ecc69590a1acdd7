package timeline

import (
	"fmt"
	"testing"
	"time"

	"muster.dev/muster/internal/core/plan"
)

// exited is the status of a pod whose container ran between two whole seconds.
func exited(started, finished, code int) string {
	phase := "Succeeded"
	if code != 0 {
		phase = "Failed"
	}
	stamp := func(second int) string { return epoch.Add(time.Duration(second) * time.Second).Format(time.RFC3339) }
	exit := fmt.Sprintf("{startedAt: %q, finishedAt: %q, exitCode: %d}", stamp(started), stamp(finished), code)
	return fmt.Sprintf("status: {phase: %s, containerStatuses: [{name: main, state: {terminated: %s}}]}", phase, exit)
}

func TestAContainersOwnTimesReplaceOnlyLateWrites(t *testing.T) {
	type run struct {
		started, ended seconds
		rough          bool
	}
	beforeUnix := -int(epoch.Unix())
	for name, test := range map[string]struct {
		// running is 0 if no write showed the pod running.
		running, ended float64
		status         string
		want           run
	}{
		"seen in time":  {running: 3.25, ended: 4.5, status: exited(2, 4, 0), want: run{started: 3.25, ended: 4.5}},
		"never seen":    {ended: 3.5, status: exited(2, 3, 0), want: run{started: 2.5, ended: 3.5, rough: true}},
		"reported late": {ended: 9, status: exited(2, 3, 0), want: run{started: 3, ended: 4, rough: true}},
		"seen late": {
			running: 8,
			ended:   8.25,
			status:  exited(2, 5, 0),
			want:    run{started: 3, ended: 6, rough: true},
		},
		"across a tick":   {ended: 0.25, status: exited(0, 1, 0), want: run{started: 0, ended: 0.25, rough: true}},
		"a slow clock":    {ended: 9, status: exited(-60, -58, 0), want: run{started: 0, ended: 2, rough: true}},
		"could not start": {ended: 9, status: exited(beforeUnix, 8, 128), want: run{started: 9, ended: 9}},
	} {
		var h historyBuilder
		h.write(0, plan.VolcanoJobs.Resource, "train", "")
		h.write(0, plan.Pods.Resource, "pod", "")
		if test.running > 0 {
			h.write(test.running, plan.Pods.Resource, "pod", "status: {phase: Running}")
		}
		h.write(test.ended, plan.Pods.Resource, "pod", test.status)
		drawn := from(&h.History)
		p := drawn.Pods[0]
		if got := (run{started: p.Started, ended: p.Ended, rough: p.Rough}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
		if got := drawn.Jobs[0].Started; got != p.Started {
			t.Errorf("%s: the job starts at %v, and its pod at %v", name, got, p.Started)
		}
	}
}
