package timeline

import (
	"fmt"
	"strconv"
	"strings"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/schedule/virtual"
	"muster.dev/muster/internal/terminal"
)

// mostAwaited is how many of the jobs that another waited for its details name.
const mostAwaited = 3

func fromReplay(r *forecast.Replay) *timeline {
	t := newTimeline(r.From)
	t.Verdict = "A replay in virtual time"
	t.End = t.at(r.To)
	byRef := map[forecast.Ref]*job{}
	for _, replayed := range r.Jobs {
		byRef[replayed.Ref] = t.addReplayed(replayed)
	}
	for _, replayed := range r.Jobs {
		for _, e := range replayed.Evictions {
			t.markReplayedEviction(e, byRef[replayed.Ref], byRef[e.For])
		}
	}
	t.close(t.End)
	t.Use = t.useOf(r)
	return t
}

func (t *timeline) addReplayed(r *forecast.ReplayedJob) *job {
	name := titleIn(r.Namespace, r.Title())
	j := &job{bar: bar{Name: name, Created: t.at(r.Arrival), Outcome: unfinished}, index: len(t.Jobs)}
	t.Jobs = append(t.Jobs, j)
	j.Queue = terminal.Plain(r.Queue)
	j.Facts = facts(r.Message, awaited(r.WaitsFor))
	for i, stint := range r.Stints {
		j.start(t.at(stint.Start))
		if r.Queue != "" {
			j.mark(t.at(stint.Start), admission, "Gang admitted from the queue %s%s", r.Queue, inDomains(stint.Domains))
		}
		if i+1 < len(r.Stints) {
			j.Pauses = append(j.Pauses, pause{From: t.at(stint.End), To: t.at(r.Stints[i+1].Start)})
		} else if !stint.End.IsZero() && r.End.IsZero() {
			j.Pauses = append(j.Pauses, pause{From: t.at(stint.End), To: t.End})
		}
		for _, tenure := range stint.Tenures {
			t.addTenure(j, r, tenure)
		}
	}
	switch {
	case r.End.IsZero():
		return j
	case r.Failed:
		j.end(t.at(r.End), failed)
	default:
		j.end(t.at(r.End), succeeded)
	}
	return j
}

func awaited(jobs []forecast.Ref) string {
	var names []string
	for _, ref := range jobs[:min(len(jobs), mostAwaited)] {
		names = append(names, titleIn(ref.Namespace, ref.Title()))
	}
	if len(jobs) > mostAwaited {
		names = append(names, "others")
	}
	if len(names) == 0 {
		return ""
	}
	return "Waited for: " + strings.Join(names, ", ")
}

// addTenure draws the pods of a failed job as stopped, since no record tells which of them failed.
func (t *timeline) addTenure(j *job, r *forecast.ReplayedJob, tenure virtual.Tenure) {
	name := titleIn(r.Namespace, fmt.Sprintf("%s-%s-%d", r.Name, tenure.Set, tenure.Member))
	p := &pod{bar: bar{Name: name, Created: t.at(tenure.From), Outcome: unfinished}, Job: j.index}
	t.Pods = append(t.Pods, p)
	p.Node = terminal.Plain(tenure.Node)
	p.Index = strconv.Itoa(tenure.Member)
	p.start(p.Created)
	switch {
	case tenure.To.IsZero():
		return
	case tenure.To.Equal(r.End) && !r.Failed:
		p.end(t.at(tenure.To), succeeded)
	default:
		p.end(t.at(tenure.To), stopped)
	}
}

func (t *timeline) markReplayedEviction(e forecast.Eviction, victim, claimant *job) {
	lost := fmt.Sprintf("%d of the pods", e.Pods)
	if e.Whole {
		lost = fmt.Sprintf("the gang of %d", e.Pods)
	}
	at := t.at(e.At)
	victim.mark(at, eviction, "%s: loses %s to %s", e.Cause, lost, claimant.Name)
	claimant.mark(at, claim, "%s: evicts %s of %s, in the queue %s", e.Cause, lost, victim.Name, victim.Queue)
}
