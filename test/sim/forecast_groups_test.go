package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"muster.dev/muster/internal/client/forecast"
)

// TestAForecastHasPodGroups looks at groups that the controller has brought to rest.
func TestAForecastHasPodGroups(t *testing.T) {
	for name, test := range map[string]struct{ lines, want []string }{
		"groups that run and wait have their owners' names": {
			lines: []string{
				"create ReplicaSet/train {}",
				"group a 1 cpu=1 owner=ReplicaSet/train", "guest a1 group=a",
				"work b default 3 {spec: {runningEstimate: 5m}}",
				"group c 2 cpu=3", "guest c1 group=c", "guest c2 group=c",
				"work d default 1 {spec: {runningEstimate: 1h}}",
			},
			want: []string{
				"replicaset/train Runs: has no estimate, so its end is unknown",
				"vcjob/b Runs: ends in about 4m55s",
				"podgroup/c Waits: starts in about 4m55s, after vcjob/b; has no estimate, so its end is unknown",
				"vcjob/d Waits: waits for replicaset/train, podgroup/c, whose ends are unknown; " +
					"is behind test/c, which waits in the queue default",
			},
		},
		"sums are room": {
			lines: []string{"group a 2 cpu=3", "work b default 2"},
			want: []string{
				"podgroup/a Runs: holds room for pods that have yet to come",
				"vcjob/b Waits: waits for podgroup/a, whose end is unknown; " +
					"needs 2 cpu; 1 are free beside the 3 that are kept for the minResources of PodGroups",
			},
		},
		"a group waits for its sums": {
			lines: []string{
				"work a default 3 {spec: {runningEstimate: 5m}}",
				"group b 2 cpu=2",
				"group c 2 cpu=3",
				"group d 1 cpu=5",
			},
			want: []string{
				"vcjob/a Runs: ends in about 4m56s",
				"podgroup/b Waits: starts in about 4m56s, after vcjob/a; has no estimate, so its end is unknown",
				"podgroup/c Waits: waits for podgroup/b, whose end is unknown; " +
					"is behind test/b, which waits in the queue default",
				"podgroup/d Never: does not fit even on empty nodes: needs 5 cpu; 4 are free",
			},
		},
		"sums evict nobody": {
			lines: []string{"queue q evict=preempt", "work a q 4", "group b 2 cpu=2 queue=q class=high"},
			want: []string{
				"vcjob/a Runs: has no estimate, so its end is unknown",
				"podgroup/b Waits: is admitted without room, and what follows depends on pods that have yet to come",
			},
		},
		"a group's pods evict": {
			lines: []string{
				"queue q evict=preempt min-runtime=5m",
				"work a q 4",
				"group b 2 cpu=3 queue=q class=high",
				"guest b1 group=b",
				"guest b2 group=b",
			},
			want: []string{
				"vcjob/a Evicted: is evicted in about 4m57s for podgroup/b, and waits for an unknown time",
				"podgroup/b Waits: starts in about 4m57s, after vcjob/a; evicts vcjob/a; " +
					"has no estimate, so its end is unknown",
			},
		},
		"a quota counts a group's pods": {
			lines: []string{
				"create ResourceQuota/q {spec: {hard: {pods: 3}}}",
				"group a 2",
				"guest a1 group=a",
				"guest a2 group=a",
				"work b default 2 {spec: {runningEstimate: 5m}}",
			},
			want: []string{
				"podgroup/a Runs: has no estimate, so its end is unknown",
				"vcjob/b Waits: waits for podgroup/a, whose end is unknown; needs 2 pods; the quota q leaves 1",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &punctual{World: New(), t: t}
			defer p.close()
			opening := []string{"node n1 4", "create PriorityClass/high {value: 10}"}
			for _, line := range slices.Concat(opening, test.lines) {
				p.do("%s", line)
				p.runUntil(p.now.Truncate(time.Second).Add(time.Second))
			}
			f, err := forecast.Of(p.objects()).Forecast(t.Context(), p.now)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, j := range f.Jobs {
				got = append(got, fmt.Sprintf("%s %s: %s", j.Title(), j.Outcome, j.Describe(f.Now)))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(test.want, "\n"))
			}
		})
	}
}
