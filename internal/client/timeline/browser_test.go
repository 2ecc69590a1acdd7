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

	"github.com/chromedp/chromedp"

	"muster.dev/muster/internal/verify/audit"
)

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

func startBrowser(t *testing.T) browser {
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findBrowser(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	return browser{T: t, ctx: ctx}
}

func (b browser) open(h *audit.History) { b.show(from(h)) }

func (b browser) show(t *timeline) {
	path := filepath.Join(b.TempDir(), "page.html")
	file, err := os.Create(path)
	if err := errors.Join(err, t.write(file), file.Close()); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + path))
}

// reset undoes what an earlier test did to the page.
func (b browser) reset() {
	b.do(chromedp.EmulateViewport(1200, 800))
	b.evaluate(`one("#details button")?.click(); set("group", "job"); set("filter", ""); set("zoom", 0)`)
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// helpers are known to the scripts of await and evaluate. All but set take a selector.
const helpers = `
	const one = s => document.querySelector(s), all = s => [...document.querySelectorAll(s)];
	const text = s => all(s).map(e => e.textContent).join("\n");
	const box = s => one(s)?.getBoundingClientRect() ?? {};
	const set = (id, value) => {
		one("#" + id).value = value;
		one("#" + id).dispatchEvent(new Event("input", { bubbles: true }));
	};
	// visible holds if the middle of an element is on the screen, and nothing covers it.
	const visible = s => {
		const { x, y, width, height } = box(s);
		return width > 0 && one(s).contains(document.elementFromPoint(x + width / 2, y + height / 2));
	};
`

// await waits until a JavaScript expression holds.
func (b browser) await(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	const poll = `(async () => {%s
		for (const start = Date.now(); !(%s); await new Promise(requestAnimationFrame)) {
			if (Date.now() - start > 30000) throw new Error("it did not come to hold");
		}
		return true;
	})()`
	// Right after a navigation, chromedp's own Poll may still address the page before it.
	holds := chromedp.Evaluate[bool](fmt.Sprintf(poll, helpers, condition), chromedp.EvalAwaitPromise)
	if _, err := chromedp.Run(b.ctx, holds); err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.Fatalf("%s: %v; the page shows:\n%s", condition, err, shown)
	}
}

func (b browser) evaluate(format string, args ...any) {
	b.Helper()
	script := "{" + helpers + fmt.Sprintf(format, args...) + "}; true"
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script)); err != nil {
		b.Fatal(err)
	}
}

func barOf(name string) string { return fmt.Sprintf(`.bar[title^="%s:"]`, name) }

// choose opens the details of a job or pod. A mark may cover the middle of its bar, so the mouse is not used.
func (b browser) choose(name string) {
	b.Helper()
	b.evaluate(`one(%q).click()`, barOf(name))
	b.await(`text("#details h2") == %q`, name)
}

func (b browser) awaitDetail(line string) {
	b.Helper()
	b.await(`text("#details p").includes(%q)`, line)
}
