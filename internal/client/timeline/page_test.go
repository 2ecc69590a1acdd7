package timeline

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
)

const hostile = `</script><img src=x onerror="document.title='taken'"><!-- &amp; ${x}`

func largeHistory() *audit.History {
	var h historyBuilder
	h.write(0, plan.VolcanoJobs.Resource, "train", "spec: {}")
	for i := range 10_000 {
		name := fmt.Sprint("pod-", i)
		at := float64(i / 50)
		outcome := "Succeeded"
		if i == 9_999 {
			outcome = fmt.Sprintf("Failed, message: %q", hostile)
		}
		h.write(at, plan.Pods.Resource, name, "status: {phase: Running}")
		const ended = "spec: {nodeName: node-%d, containers: [{name: main}]}, status: {phase: %s}"
		h.write(at+0.9, plan.Pods.Resource, name, fmt.Sprintf(ended, i%4, outcome))
	}
	h.Logs = []podlog.Tail{{Pod: "pod-9999", Container: "main", Lines: []string{hostile}}}
	h.Faults = []audit.Fault{{At: epoch.Add(time.Minute), Name: "lost-reply", Request: hostile}}
	h.write(200, plan.Jobs.Resource, "hasty", "")
	const unjustified = `status: {conditions: [{type: FailureTarget, status: "True", reason: Unjustified}]}`
	h.write(201, plan.Jobs.Resource, "hasty", unjustified)
	return &h.History
}

// TestThePage shares one browser, and one page among the tests of a day's work, because both are slow to start.
func TestThePage(t *testing.T) {
	b := startBrowser(t)
	b.open(dayHistory())
	for _, test := range []struct {
		name string
		run  func(browser)
	}{
		{name: "a wait keeps its reason", run: waitKeepsItsReason},
		{name: "a restart names its pod and exit code", run: restartNamesItsCause},
		{name: "a run that was reported at once has a length", run: unseenRunHasALength},
		{name: "an evicted gang pauses", run: evictedGangPauses},
		{name: "init containers come first in the log", run: initLogsComeFirst},
		{name: "a broken promise stands out", run: brokenPromiseStandsOut},
		{name: "times keep their fractions", run: timesKeepFractions},
		{name: "zoom follows the selection", run: zoomFollowsTheSelection},
		{name: "focus outlives a redraw", run: focusOutlivesARedraw},
		{name: "the filter picks whole names and indexes", run: filterPicksWholeNames},
		{name: "long names keep their end", run: longNamesKeepTheirEnd},
		{name: "a phone shows the chart beside the details", run: phoneShowsChartAndDetails},
		{name: "Back restores controls and rows alike", run: backRestoresTheView},
		{name: "a replay has a chart of use by queue", run: replayChartsUse},
		{name: "a large run with hostile text", run: largeRunWithHostileText},
	} {
		t.Run(test.name, func(t *testing.T) {
			b := browser{T: t, ctx: b.ctx}
			b.reset()
			test.run(b)
		})
	}
}

func largeRunWithHostileText(b browser) {
	b.open(largeHistory())
	b.await(`text("#summary").includes("2 jobs and 10,000 pods")`)
	b.await(`all("#rows .row")[1].querySelectorAll(".bar").length == 200`)

	b.do(chromedp.Click(chromedp.CSS("#compact")))
	b.evaluate(`document.getElementById("view").scrollTop = 1e9`)
	b.await(`text(".label").includes("pod-9999") && all(".bar").length < 100`)

	b.do(chromedp.SendKeys(chromedp.CSS("#filter"), "failed pod-"))
	b.await(`all("#rows .row").length == 2`)
	b.do(chromedp.Click(chromedp.CSS(`.bar[title^="pod-9999"]`)))
	b.await(`text("#details pre").endsWith(%q)`, hostile)
	b.await(`text("#details p").includes("Node: node-3") && text("#details p").includes(%q)`, hostile)
	b.do(chromedp.Click(chromedp.CSS(".mark.fault")))
	b.await(`text("#details p") == "At 1 min: lost-reply " + %q`, hostile)
	b.do(chromedp.Click(chromedp.CSS(".mark.broken")))
	b.await(`text("#details p").includes("Broken promise")`)
	b.await(`document.title == "Muster timeline" && all("img").length == 0`)
	b.await(`performance.getEntriesByType("resource").length == 0`)

	b.do(chromedp.SendKeys(chromedp.CSS("#group"), "n"))
	b.await(`text(".group .label") == "node-3"`)

	for scheme, paper := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(20, 23, 28)"} {
		media := emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.Fatal(err)
		}
		b.await(`getComputedStyle(document.body).backgroundColor == %q`, paper)
	}
}
