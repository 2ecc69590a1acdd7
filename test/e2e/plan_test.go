//go:build slow

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/verify/audit"
)

// timeOfAStart is what it may take a busy machine to start a gang's pods, stop them, and place the next gang.
const timeOfAStart = 15 * time.Second

// TestThePlanComesTrue has a user who can only read plan a change of a queue, and then makes that change.
func TestThePlanComesTrue(t *testing.T) {
	t.Parallel()
	c := startInstallation(t)
	c.run("", "muster install --image "+testImage)
	c.startAudit()
	c.startReplica()
	plan := "muster plan --kubeconfig " + c.readerKubeconfig()
	c.run("", "muster submit testdata/plan/running.yaml")
	c.until("", "kubectl get pods -A -o jsonpath={.items[*].status.phase}", "^Running Running Running Running$")
	c.run("", "muster submit testdata/plan/waiting.yaml")
	c.until("", "kubectl get gangs -o jsonpath={.items[*].status.state}", "^(.*Waiting){3}")
	c.until("", plan, `^default +vcjob/first +owners +Waits +waits for .*vcjob/borrower.*, whose ends are unknown`)

	const added = `\AWhat changes:\n.*\ndefault +vcjob/first +owners +Waits +Starts +starts now; ends in about 2s$`
	c.run(
		"",
		plan+" --add-nodes node-1=2",
		added,
		`^As before:$`,
		`vcjob/huge +guests +Never +does not fit even on empty`,
	)
	c.run("", plan+" --drain node-1", `^default +job/keeper +default +Runs +Evicted +is evicted now by the drain`)
	c.refused("", plan+" --drain node-9", "--drain: there is no node node-9")
	c.run(
		"",
		plan+" testdata/plan/reclaim.yaml",
		`vcjob/borrower +guests +Runs +Evicted +is evicted now for vcjob/first`,
	)

	output := c.run("", "muster plan -o json testdata/plan/reclaim.yaml --kubeconfig "+c.Path("reader"))
	var f forecast.Forecast
	check(t, json.Unmarshal([]byte(output), &f))
	starts, evictions := foretold(&f)
	want := []start{{job: "first"}, {job: "second", after: 2 * time.Second}, {job: "borrower", after: time.Second}}
	if !slices.Equal(starts, want) {
		t.Fatalf("the forecast has the starts %v, want %v:\n%s", starts, want, output)
	}

	before := len(must(c.recorder.History(t.Context()))(t).Writes)
	c.run("", "kubectl apply -f testdata/plan/reclaim.yaml")
	c.until("", "kubectl get vcjob/borrower -o jsonpath={.status.state.phase}", "^Completed$")
	c.wantCleanAudit()
	started, evicted := happened(must(c.recorder.History(t.Context()))(t).Writes, before)
	if diff := gocmp.Diff(evictions, evicted); diff != "" {
		t.Errorf("-forecast +controller:\n%s", diff)
	}
	t.Logf("forecast %v, controller %v", starts, started)
	if !slices.EqualFunc(starts, started, start.cameTrueAs) {
		t.Error("the starts differ")
	}
}

// readerKubeconfig is that of a user with the rights that the manual names.
func (c *installation) readerKubeconfig() string {
	c.createWithKubectl(string(must(os.ReadFile("../../examples/plan/planner.yaml"))(c.t)))
	c.run("", "kubectl create clusterrolebinding reader --clusterrole=muster-planner --user=reader")
	config := must(clientcmd.LoadFromFile(c.Kubeconfig()))(c.t)
	for _, user := range config.AuthInfos {
		user.Impersonate = "reader"
	}
	check(c.t, clientcmd.WriteToFile(*config, c.Path("reader")))
	c.refused("", "kubectl create namespace mine --kubeconfig "+c.Path("reader"), "forbidden")
	return c.Path("reader")
}

// start has the time since the one before it.
type start struct {
	job   string
	after time.Duration
}

func (s start) String() string { return s.job + " after " + s.after.String() }

func (s start) cameTrueAs(actual start) bool {
	late := actual.after - s.after
	return s.job == actual.job && late >= 0 && late <= timeOfAStart
}

func inTurn(times map[string]time.Time) (starts []start) {
	byTime := func(a, b string) int { return cmp.Or(times[a].Compare(times[b]), cmp.Compare(a, b)) }
	jobs := slices.SortedFunc(maps.Keys(times), byTime)
	for i, job := range jobs {
		starts = append(starts, start{job: job, after: times[job].Sub(times[jobs[max(0, i-1)]])})
	}
	return starts
}

func foretold(f *forecast.Forecast) (_ []start, evictions map[string]bool) {
	times := map[string]time.Time{}
	evictions = map[string]bool{}
	for _, j := range f.Jobs {
		if j.Outcome == forecast.Starts || (j.Outcome == forecast.Waits && !j.Start.IsZero()) {
			times[j.Name] = j.Start
		}
		for _, e := range j.Evictions {
			times[j.Name] = e.Restart
			evictions[fmt.Sprintf("%s of %s for %s/%s", e.Cause, j.Name, e.For.Namespace, e.For.Name)] = true
		}
	}
	return inTurn(times), evictions
}

// happened leaves out the placements of the first so many writes.
func happened(writes []*audit.Write, before int) (_ []start, evictions map[string]bool) {
	times := map[string]time.Time{}
	evictions = map[string]bool{}
	placed := map[string]bool{}
	for i, w := range writes {
		g, isGang := w.Object.(*v1alpha1.Gang)
		if !isGang || g.Status.PlacedAt == nil {
			continue
		}
		job := g.OwnerReferences[0].Name
		if !placed[g.Name] && i >= before {
			times[job] = g.Status.PlacedAt.Time
		}
		placed[g.Name] = true
		for _, e := range g.Status.Evictions {
			evictions[fmt.Sprintf("%s of %s for %s", e.Cause, job, e.Claimant)] = true
		}
	}
	return inTurn(times), evictions
}
