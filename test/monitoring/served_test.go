package monitoring

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatAScrapeLacksIsFound(t *testing.T) {
	scrape, err := ParseScrape(`jobs{queue="night",state="Waiting"} 1
leader 1
# TYPE wait histogram
wait_bucket{le="+Inf"} 1
wait_sum 1
wait_count 1
`)
	if err != nil {
		t.Fatal(err)
	}
	const served = "<nil>"
	for expr, want := range map[string]string{
		`sum by (queue, instance) (jobs{state="Waiting", queue=~"n.*"}) or 0 * max(leader)`: served,
		`histogram_quantile(0.5, sum by (le) (rate(wait_bucket[5m]))) and jobs`:             served,

		`max(jobs) / rate(job[5m])`: "there is no metric job",
		`jobs{phase="Waiting"}`:     "jobs has no label phase",
		`jobs{state!="waiting"}`:    `jobs has no label state that matches "waiting"`,
		`jobs{queue=~"nigh"}`:       `jobs has no label queue that matches "nigh"`,
		`sum by (kind) (jobs)`:      "none of its metrics has the label kind",
		`jobs and on (pod) leader`:  "none of its metrics has the label pod",
		`leader`:                    "none of its metrics has the label queue",
		`vector(1)`:                 "names no metric",
	} {
		if got := scrape.Serves(Query{Expr: expr, Shown: []string{"queue"}}); !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %s", expr, got, want)
		}
	}
}
