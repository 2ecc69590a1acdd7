package podlog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// served is a log as a kubelet sends it with timestamps.
func served(log []stamped) string {
	var body strings.Builder
	for _, line := range log {
		fmt.Fprintln(&body, line.at.Format(time.RFC3339Nano), line.text)
	}
	return body.String()
}

// reader collects what a cursor delivers.
type reader struct {
	Cursor
	got []string
}

func (r *reader) read(t *testing.T, body string) (news bool) {
	news, err := r.advance(strings.NewReader(body), func(text string) { r.got = append(r.got, text) })
	if err != nil {
		t.Fatal(err)
	}
	return news
}

func (r *reader) flush() { r.Flush(Source{}, func(line Line) { r.got = append(r.got, line.Text) }) }

func TestReadsThatAreCutAnywhereDeliverEachLineOnce(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log []stamped
		var want []string
		at := time.Unix(1_000_000, 0).UTC()
		for range 1 + random.IntN(30) {
			// Times repeat and go back a little, and texts repeat too.
			at = at.Add(time.Duration(random.IntN(3)) * time.Second)
			early := time.Duration(random.IntN(2)) * time.Millisecond
			log = append(log, stamped{at: at.Add(-early), text: strings.Repeat("ab ", random.IntN(3))})
			want = append(want, log[len(log)-1].text)
		}
		var r reader
		asked := func() string {
			since := r.anchor.at.Add(-overlap).Truncate(time.Second)
			return served(slices.DeleteFunc(slices.Clone(log), func(s stamped) bool { return s.at.Before(since) }))
		}
		for range 6 {
			body := asked()
			r.read(t, body[:random.IntN(len(body))])
		}
		r.read(t, asked())
		news := r.read(t, asked())
		r.flush()
		if news || !slices.Equal(r.got, want) {
			t.Fatalf("seed %d: got %q, want %q; the last read had news: %t", seed, r.got, want, news)
		}
	}
}

func TestACursorResumes(t *testing.T) {
	const t1, t2, t3 = "2026-01-01T00:00:01Z ", "2026-01-01T00:00:02Z ", "2026-01-01T00:00:03Z "
	long := strings.Repeat("x", MaxLineLength-len(t1))
	for name, c := range map[string]struct{ reads, want []string }{
		"after a rotation": {
			reads: []string{t1 + "a\n", t2 + "b\n"},
			want:  []string{"a", "b"},
		},
		"after a tail that began among lines of one time": {
			reads: []string{t2 + "b\n", t1 + "x\n" + t2 + "a\n" + t2 + "b\n" + t2 + "c\n" + t3 + "d\n"},
			want:  []string{"b", "c", "d"},
		},
		"after a tail of one line without a break": {
			reads: []string{t2 + "last", t1 + "a\n" + t2 + "last"},
			want:  []string{"last"},
		},
		"within a long line": {
			reads: []string{t1 + long + "re", t1 + long + "rest\n"},
			want:  []string{long, "rest"},
		},
		"up to a last line without a break": {
			reads: []string{t1 + "a\n" + t2 + "la", t1 + "a\n" + t2 + "last"},
			want:  []string{"a", "last"},
		},
		"when the container has been removed": {
			reads: []string{t1 + "a\n", "unable to retrieve container logs"},
			want:  []string{"a"},
		},
		"on a node that gives no times": {
			reads: []string{"a\na\n", "a\na\nb\n"},
			want:  []string{"a", "a", "b"},
		},
	} {
		var r reader
		for _, body := range c.reads {
			r.read(t, body)
		}
		r.flush()
		r.read(t, c.reads[len(c.reads)-1])
		r.flush()
		if !slices.Equal(r.got, c.want) {
			t.Errorf("%s: got %.10q, want %.10q", name, r.got, c.want)
		}
	}
}
