package timeline

import (
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func timesKeepFractions(b browser) {
	b.choose("etl-report-7bq4z")
	b.awaitDetail("waited 1 min 28.25 s, ran 0.25 s")
	b.evaluate(`set("zoom", 7)`)
	b.await(`all(".tick").length > 2 && all(".tick").every(tick => /^1 min \d+(\.\d+)? s$/.test(tick.textContent))`)
	b.await(`new Set(text(".tick").split("\n")).size == all(".tick").length`)
	b.await(
		`all(".tick").every(tick => !tick.nextSibling ||
			tick.offsetLeft + tick.offsetWidth < tick.nextSibling.offsetLeft)`,
	)
}

func zoomFollowsTheSelection(b browser) {
	const run = " span:last-child"
	for _, selector := range []string{barOf("etl-1-x1k2q") + run, barOf("etl-report-7bq4z") + run, ".mark.restart"} {
		b.evaluate(`set("zoom", 0); one(%q).click()`, selector)
		for _, zoom := range []int{2, 6, 3} {
			b.evaluate(`set("zoom", %d)`, zoom)
			b.await(`visible(%q)`, selector)
		}
	}
}

func focusOutlivesARedraw(b browser) {
	const fold = `button.label[title="job/etl"]`
	b.evaluate(`one(%q).focus()`, fold)
	for _, expanded := range []string{"false", "true"} {
		b.do(chromedp.KeyEvent(kb.Enter))
		b.await(`document.activeElement == one(%q) && document.activeElement.ariaExpanded == %q`, fold, expanded)
	}

	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.await(`text("#details h2") == "job/etl" && document.activeElement == one(%q)`, barOf("job/etl"))
	b.evaluate(`one("#details button").focus()`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await(`one("#details").hidden && document.activeElement == one(%q)`, barOf("job/etl"))

	b.evaluate(`set("zoom", 3); one("#view").scrollLeft = 0; one("#view").dispatchEvent(new Event("scroll"))`)
	b.evaluate(`one(%q).focus(); one("#view").scrollLeft = 1e6`, barOf("etl-1-x1k2q"))
	b.await(`document.activeElement.id == "view"`)
}

func (b browser) awaitRows(names ...string) {
	b.Helper()
	b.await(`text("#rows .label") == %q`, strings.Join(names, "\n"))
}

func filterPicksWholeNames(b browser) {
	for query, rows := range map[string][]string{
		"etl":         {"job/etl", "etl-1-x1k2q", "etl-10-x1k2q"},
		"Job/ETL":     {"job/etl", "etl-1-x1k2q", "etl-10-x1k2q"},
		"etl-r":       {"job/etl-report", "etl-report-7bq4z"},
		"etl 1":       {"job/etl", "etl-1-x1k2q"},
		"index:10":    {"job/etl", "etl-10-x1k2q"},
		"node-1":      {"job/etl", "etl-1-x1k2q", "etl-10-x1k2q"},
		"failed work": {"vcjob/train", "worker-a"},
		"broken forg": {"job/hasty", "forgotten"},
		"nothing":     {"No pods to show"},
	} {
		b.evaluate(`set("filter", %q)`, query)
		b.awaitRows(rows...)
	}
}

func longNamesKeepTheirEnd(b browser) {
	const label = `.label[title="` + longName + `2"]`
	for _, width := range []int64{1200, 390} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.await(`box(%q).width < innerWidth / 2 && box(%q).right <= box(%[1]q).right`, label, label+" .end")
		b.await(`text(%q).endsWith("fold-2") && visible(%[1]q) && visible(%q)`, label+" .end", label+" .head")
	}
}

func phoneShowsChartAndDetails(b browser) {
	b.do(chromedp.EmulateViewport(390, 664))
	b.await(`box("#rows .label").width < 195`)
	b.choose("forgotten")
	b.await(`visible(".chosen") && visible("#details h2")`)
	b.await(`box("#view").width == 390 && box("#view").height > 200 && document.documentElement.scrollWidth == 390`)
}

func backRestoresTheView(b browser) {
	b.do(chromedp.SendKeys(chromedp.CSS("#group"), "n"), chromedp.SendKeys(chromedp.CSS("#filter"), "etl"))
	// A page that the browser has kept alive proves nothing, and it keeps none that listens for unload.
	b.evaluate(`window.kept = true; addEventListener("unload", () => {})`)
	b.do(chromedp.Navigate("about:blank"), chromedp.NavigateBack())
	b.await(`!window.kept && one("#group").value == "node" && one("#filter").value == "etl"`)
	b.awaitRows("node-1", "etl-1-x1k2q", "etl-10-x1k2q")
}
