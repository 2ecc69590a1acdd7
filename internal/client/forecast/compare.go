package forecast

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Before is a job's forecast without a change.
type Before struct {
	Outcome Outcome   `json:"outcome"`
	Start   time.Time `json:"start,omitzero"`
}

// Describe is a few words for a table.
func (b *Before) Describe(now time.Time) string {
	if b.Outcome == Waits && !b.Start.IsZero() {
		return "Starts " + when(b.Start, now)
	}
	return string(b.Outcome)
}

// Changed reports whether the job is new, or fares otherwise than without the change.
func (j *Job) Changed() bool { return j.New || j.Before != nil }

// Compare notes how each job would fare without a change, and moves those that fare otherwise to the front.
func (f *Forecast) Compare(without *Forecast) {
	earlier := map[types.UID]*Job{}
	for _, j := range without.Jobs {
		earlier[j.UID] = j
	}
	var added, changed, same []*Job
	for _, j := range f.Jobs {
		if before := earlier[j.UID]; before != nil && !j.faresLike(before) {
			j.Before = &Before{Outcome: before.Outcome, Start: before.Start}
		}
		switch {
		case j.New:
			added = append(added, j)
		case j.Changed():
			changed = append(changed, j)
		default:
			same = append(same, j)
		}
	}
	copy(f.Jobs, slices.Concat(added, changed, same))
}

func (j *Job) faresLike(other *Job) bool {
	sameLoss := func(a, b Eviction) bool { return a.At.Equal(b.At) && a.Pods == b.Pods && a.Restart.Equal(b.Restart) }
	sameTimes := j.Start.Equal(other.Start) && j.End.Equal(other.End)
	return j.Outcome == other.Outcome && sameTimes && slices.EqualFunc(j.Evictions, other.Evictions, sameLoss)
}
