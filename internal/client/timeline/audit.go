package timeline

import (
	"cmp"
	"slices"
	"time"

	"muster.dev/muster/internal/terminal"
	"muster.dev/muster/internal/verify/audit"
)

func (t *timeline) markFaults(faults []audit.Fault) {
	for _, f := range faults {
		t.Faults = append(t.Faults, mark{At: t.at(f.At), Type: fault, Text: terminal.Plain(f.Name + " " + f.Request)})
	}
	slices.SortStableFunc(t.Faults, func(a, b mark) int { return cmp.Compare(a.At, b.At) })
}

// markFindings marks each broken promise, and notes it on the pods and jobs of its evidence.
func (t *timeline) markFindings(h *audit.History) {
	found := audit.Judge(h)
	t.Verdict = audit.Verdict(h, found)
	found = slices.DeleteFunc(found, func(f audit.Finding) bool { return !f.Broken() })
	slices.SortStableFunc(found, func(a, b audit.Finding) int { return momentOf(a, h).Compare(momentOf(b, h)) })
	for i, f := range found {
		t.Broken = append(t.Broken, mark{At: t.at(momentOf(f, h)), Type: broken, Text: terminal.PlainLines(f.String())})
		for _, b := range t.barsOf(f.Evidence) {
			b.Broken = append(b.Broken, i)
		}
	}
}

func momentOf(f audit.Finding, h *audit.History) time.Time {
	if len(f.Evidence) == 0 {
		return h.End.At
	}
	return slices.MaxFunc(f.Evidence, func(a, b *audit.Write) int { return a.At.Compare(b.At) }).At
}

// barsOf returns the pods and jobs that some writes are about, each once. A job answers for what it owns.
func (t *timeline) barsOf(writes []*audit.Write) (bars []*bar) {
	add := func(b *bar) {
		if !slices.Contains(bars, b) {
			bars = append(bars, b)
		}
	}
	for _, w := range writes {
		if p := t.pods[w.Object.GetUID()]; p != nil {
			add(&p.bar)
		}
		if j := cmp.Or(t.jobs[w.Object.GetUID()], t.ownerOf(w.Object)); j != nil {
			add(&j.bar)
		}
	}
	return bars
}
