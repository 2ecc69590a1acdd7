package forecast

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// exported gives a job a status, and has it created at noon.
func exported(job, status string) string {
	job = strings.Replace(job, "metadata: {", `metadata: {creationTimestamp: "2026-01-01T12:00:00Z", `, 1)
	return strings.TrimSuffix(job, "}\n") + ", status: {" + status + "}}\n"
}

func TestAReplayDoesNotTakeAWaitForARun(t *testing.T) {
	const status = `state: {phase: %s, lastTransitionTime: "2026-01-01T15:00:00Z"}, ` +
		`conditions: [{status: %s, lastTransitionTime: "2026-01-01T14:00:00Z"}]`
	files := exported(vcjob("gave-up", 4, ""), fmt.Sprintf(status, "Terminated", "Pending")) +
		exported(vcjob("ran", 2, ""), fmt.Sprintf(status, "Failed", "Running")) +
		exported(vcjob("untold", 2, ""), fmt.Sprintf(status, "Completed", "Completed"))
	r, err := clusterOf(t, twoNodes+files).Replay(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := r.Notes
	for _, j := range r.Jobs {
		got = append(got, fmt.Sprintf("%s runs from %s to %s", j.Name, j.Start.Sub(noon), j.End.Sub(noon)))
	}
	want := []string{
		"jobs that failed before they started, and are left out: 1",
		"jobs with no recorded start, whose runs count from their creation: 1",
		"ran runs from 0s to 1h0m0s",
		"untold runs from 0s to 3h0m0s",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkReplayOfPlainJobsInALongLine(b *testing.B) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: n%d}, status: {allocatable: {cpu: 1}}}\n"
	const status = `startTime: "2026-01-01T12:00:00Z", ` +
		`conditions: [{type: Complete, status: "True", lastTransitionTime: %q}]`
	for _, jobs := range []int{1200, 10_000} {
		var files strings.Builder
		for i := range 100 {
			fmt.Fprintf(&files, node, i)
		}
		for i := range jobs {
			end := noon.Add(time.Hour + time.Duration(i)*time.Second).Format(time.RFC3339)
			files.WriteString(exported(job(fmt.Sprint("name: a", i), ""), fmt.Sprintf(status, end)))
		}
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			c := clusterOf(b, files.String())
			for b.Loop() {
				if _, err := c.Replay(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestABacklogKeepsRoomOnlyWhereItCanRun(t *testing.T) {
	const nodes = `
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {pool: a}}, status: {allocatable: {cpu: 4}}}
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {pool: b}}, status: {allocatable: {cpu: 2}}}
`
	gang := func(name, pool string, pods int, estimate string) string {
		job := vcjob(name, pods, "runningEstimate: "+estimate)
		return exported(withPodSpec(job, "nodeSelector: {pool: "+pool+"}"), "")
	}
	for pool, wantWait := range map[string]bool{"a": true, "b": false} {
		files := gang("in-a", "a", 3, "1h") + gang("in-b", "b", 2, "10h") + gang("holder", "a", 3, "1h") +
			gang("backlog", pool, 2, "1h") + strings.Replace(gang("small", "a", 1, "5h"), "12:00", "12:40", 1)
		r, err := clusterOf(t, nodes+files).Replay(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		small := r.Jobs[len(r.Jobs)-1]
		if wait := small.Start.Sub(small.Arrival); (wait > 0) != wantWait {
			t.Errorf("with a backlog in the pool %s, %s waits for %s", pool, small.Name, wait)
		}
	}
}
