package timeline

import (
	"testing"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/view"
)

func replayOfTheExample(t *testing.T) *timeline {
	const folder = "../../../examples/plan/"
	objects, unread, err := manifest.Read([]string{folder + "monday.yaml", folder + "halves.yaml"}, false, nil)
	cluster, refused := forecast.Of(view.Objects{}).Apply(objects, "default")
	if err != nil || len(unread)+len(refused) > 0 {
		t.Fatal(err, unread, refused)
	}
	r, err := cluster.Replay(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return fromReplay(r)
}

func replayChartsUse(b browser) {
	b.show(replayOfTheExample(b.T))
	b.await(`text("#queues li") == "speech\nvision" && text(".use .label span") == "32\nnvidia.com/gpu\n0"`)
	const queueAt = `((hours, part) => {
		const x = box("#view").x + xOf(hours * 3600) - view.scrollLeft, { bottom, height } = box(".use svg");
		return document.elementFromPoint(x, bottom - part * height).closest("polygon")?.textContent ?? "idle";
	})`
	b.await(`%[1]s(0.25, 0.4) == "vision" && %[1]s(0.25, 0.6) == "idle" && %[1]s(0.75, 0.9) == "vision"`, queueAt)
	b.await(`%[1]s(1.5, 0.4) == "speech" && %[1]s(1.5, 0.6) == "vision"`, queueAt)

	b.choose("vcjob/sweep-2 in vision")
	b.awaitDetail("At 1 h: Reclaim: loses the gang of 2 to vcjob/transcribe in speech")
	b.awaitDetail("Without pods from 1 h to 2 h")
	b.choose("vcjob/align in speech")
	b.awaitDetail("Outcome: failed")

	b.evaluate(`hide(); set("zoom", 3); view.scrollLeft = 0.6 * 3600 * scale`)
	b.await(`%[1]s(0.9, 0.4) == "vision" && %[1]s(1.1, 0.4) == "speech"`, queueAt)
	b.evaluate(`set("resource", "cpu")`)
	b.await(`%[1]s(0.9, 0.4) == "vision" && %[1]s(0.9, 0.6) == "idle"`, queueAt)
}
