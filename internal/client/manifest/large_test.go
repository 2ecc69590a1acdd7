package manifest

import (
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"muster.dev/muster/internal/yamlfile"
)

const configMapHead = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: large}\ndata:\n"

// numbered repeats a format that takes one number.
func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func joinedJobs(count int) string {
	return numbered("apiVersion: batch/v1\nkind: Job\nmetadata: {name: j%d}\nspec: {}\n", count)
}

func manyKeys(count int) string { return configMapHead + numbered("  key%d: value\n", count) }

func manyAliases(count, length int) string {
	return configMapHead + "  first: &a " + strings.Repeat("x", length) + "\n" + numbered("  k%d: *a\n", count)
}

func TestRepeatedKeysGetOneShortComplaint(t *testing.T) {
	const remedy = "\n    If a new object starts there, put a line with --- before it.\n"
	for _, test := range []struct{ text, want string }{
		{
			text: joinedJobs(300),
			want: `standard input:5, document 1: invalid YAML: mapping key "apiVersion" already defined at line 1`,
		},
		{
			text: strings.Repeat("a: 1\n", 2000),
			want: `standard input:2, document 1: invalid YAML: mapping key "a" already defined at line 1`,
		},
	} {
		if _, got := read(t, test.text); got != test.want+remedy {
			t.Errorf("got %.300q, want %q", got, test.want+remedy)
		}
	}
}

func TestALargeMappingIsReadWhole(t *testing.T) {
	objects, problems := read(t, manyKeys(60_000))
	if len(objects) != 1 || problems != "" {
		t.Fatalf("got %d objects and %.300q", len(objects), problems)
	}
	if data := objects[0]["data"].(map[string]any); len(data) != 60_000 || data["key59999"] != "value" {
		t.Errorf("got %d keys, of which the last is %v", len(data), data["key59999"])
	}
}

func TestAliasesAndMergesAreExpanded(t *testing.T) {
	objects, problems := read(t, configMapHead+"  a: &a {x: 1, z: yes}\n  b: {<<: *a, x: 2}\n")
	want := map[string]any{
		"a": map[string]any{"x": int64(1), "z": true},
		"b": map[string]any{"x": int64(2), "z": true},
	}
	if problems != "" {
		t.Fatal(problems)
	}
	if diff := cmp.Diff(want, objects[0]["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestTheLimitAppliesToTheExpandedSize(t *testing.T) {
	const cause = ": the input is larger than 64 MiB once its aliases are expanded"
	fortyMiB := manyAliases(40, 1<<20)
	for want, text := range map[string]string{
		"standard input:1" + cause:  manyAliases(4000, 470_000),
		"standard input:47" + cause: fortyMiB + "---\n" + fortyMiB,
	} {
		_, _, err := Read([]string{"-"}, false, strings.NewReader(text))
		if !errors.Is(err, yamlfile.ErrTooLarge) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNoComplaintRepeatsMuchOfTheInput(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	emptyItems := strings.Repeat("{},", 1000)
	const list = "{apiVersion: v1, kind: List, items: ["
	for want, text := range map[string]string{
		"invalid map key":       "? [" + long + "]\n: value",
		"contains itself":       "a: &a [*a]",
		"is too long":           "{apiVersion: v1, kind: " + long + "List, items: [" + emptyItems + "]}",
		"nested more than 10 d": strings.Repeat(list, 1000) + strings.Repeat("1,", 1000) + strings.Repeat("]}", 1000),
	} {
		if _, got := read(t, text); !strings.Contains(got, want) || len(got) > 400 {
			t.Errorf("got %d bytes, want a few with %q: %.400s", len(got), want, got)
		}
	}
}

// BenchmarkRead reports the most memory that the process had in use, as peak-MiB. The sizes that differ by a factor
// of four show that the cost is linear.
func BenchmarkRead(b *testing.B) {
	for _, input := range []struct{ name, text string }{
		{name: "joined-jobs/300", text: joinedJobs(300)},
		{name: "repeated-key/2000", text: strings.Repeat("a: 1\n", 2000)},
		{name: "keys/15000", text: manyKeys(15_000)},
		{name: "keys/60000", text: manyKeys(60_000)},
		{name: "documents/2500", text: strings.Repeat(clean+"---\n", 1250)},
		{name: "documents/10000", text: strings.Repeat(clean+"---\n", 5000)},
		{name: "aliases/read-4MiB", text: manyAliases(1000, 4<<10)},
		{name: "aliases/read-16MiB", text: manyAliases(4000, 4<<10)},
		{name: "aliases/refused-1800MiB", text: manyAliases(4000, 470_000)},
	} {
		b.Run(input.name, func(b *testing.B) {
			b.ReportAllocs()
			stop := sampleMemory()
			for b.Loop() {
				_, _, _ = Read([]string{"-"}, false, strings.NewReader(input.text))
			}
			b.ReportMetric(float64(stop())/(1<<20), "peak-MiB")
		})
	}
}

// sampleMemory measures what the Go runtime holds of the system's memory, each millisecond until stop.
func sampleMemory() (stop func() (peak uint64)) {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	result := make(chan uint64)
	go func() {
		var peak uint64
		ticks := time.Tick(time.Millisecond)
		for {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case result <- peak:
				return
			case <-ticks:
			}
		}
	}()
	return func() uint64 { return <-result }
}
