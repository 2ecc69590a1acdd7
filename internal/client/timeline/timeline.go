// Package timeline draws a history or a replay as one self-contained page.
package timeline

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/terminal"
	"muster.dev/muster/internal/verify/audit"
)

// seconds count from the first job or pod.
type seconds float64

// timeline is the data of a page. Its text is as users wrote it, and the page never parses that as markup.
type timeline struct {
	Start   time.Time `json:"start"`
	End     seconds   `json:"end"`
	Verdict string    `json:"verdict"`
	Jobs    []*job    `json:"jobs"`
	Pods    []*pod    `json:"pods"`
	Faults  []mark    `json:"faults"`
	Broken  []mark    `json:"broken"`
	// Use is empty unless the page is that of a replay.
	Use []resourceUse `json:"use,omitempty"`

	jobs map[types.UID]*job
	pods map[types.UID]*pod
	// groups has the latest of each name, and early the pods that may have come before theirs.
	groups map[plan.Key]*group
	early  map[plan.Key][]*pod
	// claimants are by the ID of the claim.
	claimants map[string]*job
}

// bar waits from Created, and runs from Started. If it never ran, Started is Ended.
type bar struct {
	Name    string   `json:"name"`
	Created seconds  `json:"created"`
	Started seconds  `json:"started"`
	Ended   seconds  `json:"ended"`
	Outcome outcome  `json:"outcome"`
	Facts   []string `json:"facts,omitempty"`
	Marks   []mark   `json:"marks,omitempty"`
	// WaitCause is the last reason that it gave for waiting, which its object drops once the wait is over.
	WaitCause string `json:"waitCause,omitempty"`
	// Broken has indexes into the timeline's broken promises.
	Broken []int `json:"broken,omitempty"`

	started bool
}

type outcome string

const (
	unfinished outcome = "unfinished"
	succeeded  outcome = "succeeded"
	failed     outcome = "failed"
	stopped    outcome = "stopped"
)

// mark is something that happened at one moment.
type mark struct {
	At   seconds  `json:"at"`
	Type markType `json:"type"`
	Text string   `json:"text"`
}

type markType string

const (
	restart   markType = "restart"
	admission markType = "admission"
	eviction  markType = "eviction"
	claim     markType = "claim"
	fault     markType = "fault"
	broken    markType = "broken"
)

// start keeps the earliest of the times that it is given.
func (b *bar) start(at seconds) {
	if (b.started && at < b.Started) || (!b.started && b.Outcome == unfinished) {
		b.started = true
		b.Started = max(at, b.Created)
	}
}

func (b *bar) end(at seconds, how outcome) {
	if b.Outcome != unfinished {
		return
	}
	b.Ended = max(at, b.Created, b.Started)
	b.Outcome = how
	if !b.started {
		b.Started = b.Ended
	}
}

func (b *bar) waitsFor(cause string) {
	if cause != "" {
		b.WaitCause = terminal.Plain(cause)
	}
}

func (b *bar) mark(at seconds, what markType, format string, args ...any) {
	b.Marks = append(b.Marks, mark{At: at, Type: what, Text: terminal.Plain(fmt.Sprintf(format, args...))})
}

func newTimeline(start time.Time) *timeline {
	return &timeline{
		Start:     start,
		jobs:      map[types.UID]*job{},
		pods:      map[types.UID]*pod{},
		groups:    map[plan.Key]*group{},
		early:     map[plan.Key][]*pod{},
		claimants: map[string]*job{},
		Jobs:      []*job{},
		Pods:      []*pod{},
		Faults:    []mark{},
		Broken:    []mark{},
	}
}

func from(h *audit.History) *timeline {
	t := newTimeline(h.End.At)
	for _, w := range h.Writes {
		drawn := w.Resource == plan.Pods.Resource || w.Resource == plan.PodGroups.Resource || isJob(w)
		if drawn && w.At.Before(t.Start) {
			t.Start = w.At
		}
	}
	for _, w := range h.Writes {
		t.observeJob(w)
		t.observeGroup(w)
		t.observeGang(w)
		t.observePod(w)
	}
	t.attach(h.Logs)
	t.markFaults(h.Faults)
	t.markFindings(h)
	t.close(t.at(h.End.At))
	t.addPauses()
	return t
}

func (t *timeline) at(moment time.Time) seconds {
	return seconds(max(0, moment.Sub(t.Start).Milliseconds())) / 1000
}

// close draws what is unfinished to the end. If nothing is, the audit's wait for the cluster to settle is left out.
func (t *timeline) close(end seconds) {
	for _, g := range t.groups {
		g.close()
	}
	var bars []*bar
	for _, j := range t.Jobs {
		bars = append(bars, &j.bar)
	}
	for _, p := range t.Pods {
		bars = append(bars, &p.bar)
	}
	for _, b := range bars {
		b.end(end, unfinished)
		t.End = max(t.End, b.Ended)
	}
	for _, m := range slices.Concat(t.Faults, t.Broken) {
		t.End = max(t.End, m.At)
	}
}
