package forecast

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/schedule/topology"
	"muster.dev/muster/internal/schedule/virtual"
)

// mostNamed is how many other jobs one line names.
const mostNamed = 3

// Describe says in one line what follows from the job's outcome.
func (j *Job) Describe(now time.Time) string {
	var clauses []string
	switch {
	case j.Outcome == Never:
		return j.Message
	case j.Outcome == Waits:
		clauses = j.describeWait(now)
	case j.Message != "":
		return j.Message
	case j.Outcome == Starts:
		clauses = []string{"starts now"}
	}
	if len(j.Domains) > 0 {
		clauses = append(clauses, "in "+topology.Describe(j.Domains))
	}
	if len(j.Evicts) > 0 {
		clauses = append(clauses, "evicts "+j.name(j.Evicts))
	}
	for _, eviction := range j.Evictions[:min(len(j.Evictions), mostNamed)] {
		clauses = append(clauses, j.describeEviction(eviction, now))
	}
	if end := j.describeEnd(now); end != "" {
		clauses = append(clauses, end)
	}
	return strings.Join(clauses, "; ")
}

func (j *Job) describeWait(now time.Time) []string {
	switch {
	case j.Start.IsZero() && len(j.WaitsFor) > 1:
		return []string{"waits for " + j.name(j.WaitsFor) + ", whose ends are unknown", j.Message}
	case j.Start.IsZero() && len(j.WaitsFor) == 1:
		return []string{"waits for " + j.name(j.WaitsFor) + ", whose end is unknown", j.Message}
	case j.Start.IsZero():
		return []string{j.Message}
	case len(j.WaitsFor) > 0:
		return []string{"starts " + when(j.Start, now) + ", after " + j.name(j.WaitsFor)}
	default:
		return []string{"starts " + when(j.Start, now)}
	}
}

func (j *Job) describeEviction(e Eviction, now time.Time) string {
	what := fmt.Sprintf("loses %d of its pods", e.Pods)
	if e.Whole {
		what = "is evicted"
	}
	why := "for " + j.name([]Ref{e.For})
	if e.Cause == virtual.Drain {
		why = "by the drain"
	}
	text := what + " " + when(e.At, now) + " " + why
	switch {
	case !e.Whole:
		return text
	case e.Restart.IsZero():
		return text + ", and waits for an unknown time"
	default:
		return text + ", and starts again " + when(e.Restart, now)
	}
}

func (j *Job) describeEnd(now time.Time) string {
	stranded := slices.ContainsFunc(j.Evictions, func(e Eviction) bool { return e.Whole && e.Restart.IsZero() })
	switch {
	case j.Expires && j.Start.IsZero():
		return "its deadline passes " + when(j.End, now) + ", which fails it unless it has had room"
	case j.Expires:
		return "ends by its deadline " + when(j.End, now)
	case !j.End.IsZero():
		return "ends " + when(j.End, now)
	case j.Start.IsZero() || stranded:
		return ""
	case j.Overrun:
		return "is past its estimate, so its end is unknown"
	default:
		return "has no estimate, so its end is unknown"
	}
}

// name gives the namespace only of jobs outside the job's own.
func (j *Job) name(others []Ref) string {
	var names []string
	for _, other := range others[:min(len(others), mostNamed)] {
		if other.Namespace == j.Namespace {
			names = append(names, other.Title())
		} else {
			names = append(names, other.String())
		}
	}
	if len(others) > mostNamed {
		return strings.Join(names, ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

func when(t, now time.Time) string {
	if !t.After(now) {
		return "now"
	}
	return "in about " + duration.HumanDuration(t.Sub(now))
}

// LacksDomain reports whether a cause is that no single domain has room, which more nodes elsewhere would not mend.
func LacksDomain(reason tracking.Reason, message string) bool {
	return reason == tracking.NoRoom && strings.Contains(message, " in one ")
}
