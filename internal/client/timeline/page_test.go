package timeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/podlog"
	"muster.dev/muster/internal/verify/audit"
)

const hostile = `</script><img src=x onerror="document.title='taken'"><!-- &amp; ${x}`

type browser struct {
	*testing.T
	ctx context.Context
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("the page is not tested, because neither Chromium nor Chrome is on PATH")
	return ""
}

func open(t *testing.T, h *audit.History) browser {
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findBrowser(t)),
		chromedp.DisableGPU,
		chromedp.WindowSize(1200, 800),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	)
	path := filepath.Join(t.TempDir(), "page.html")
	file, err := os.Create(path)
	if err := errors.Join(err, Write(file, h), file.Close()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	b := browser{T: t, ctx: ctx}
	b.do(chromedp.Navigate("file://" + path))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// await waits until a JavaScript expression holds. In it, all and text take a selector.
func (b browser) await(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	const helpers = `const all = s => [...document.querySelectorAll(s)];
		const text = s => all(s).map(e => e.textContent).join("\n");`
	poll := chromedp.PollFunction[bool]("() => {" + helpers + "return " + condition + "}")
	if _, err := chromedp.Run(b.ctx, poll); err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.Fatalf("%s: %v; the page shows:\n%s", condition, err, shown)
	}
}

func (b browser) evaluate(script string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script+"; true")); err != nil {
		b.Fatal(err)
	}
}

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

func TestThePageOfALargeRunWithHostileText(t *testing.T) {
	b := open(t, largeHistory())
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
			t.Fatal(err)
		}
		b.await(`getComputedStyle(document.body).backgroundColor == %q`, paper)
	}
}
