package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/schedule/fit"
	"muster.dev/muster/internal/schedule/virtual"
)

// The errors of files that cannot be replayed.
var (
	ErrNoNodes = errors.New("the files have no node")
	ErrNoJobs  = errors.New(
		"the files have no job with a metadata.creationTimestamp, so nothing tells when jobs arrive",
	)
)

// Replay is what Muster would have done with the jobs of some files.
type Replay struct {
	// From is the first arrival, and To the last change.
	From   time.Time      `json:"from"`
	To     time.Time      `json:"to"`
	Queues []*QueueRecord `json:"queues"`
	// Jobs are in the order of their arrival.
	Jobs  []*ReplayedJob `json:"jobs"`
	Notes []string       `json:"notes,omitempty"`

	// Capacity is that of all nodes.
	Capacity fit.Amounts `json:"-"`
	// Decisions counts the runs of the policy.
	Decisions int `json:"-"`
}

// ReplayedJob is a job in a replay. Its Outcome is as of its arrival, and Evicted if that ever befalls it.
type ReplayedJob struct {
	*Job
	Arrival time.Time `json:"arrival"`
	// Failed is set if its record ends in failure. A replay keeps that outcome.
	Failed bool            `json:"-"`
	Stints []virtual.Stint `json:"-"`
}

// Replay has the jobs of the files arrive when they were created, and run for as long as they did.
func (c *Cluster) Replay(ctx context.Context) (*Replay, error) {
	c = c.clone()
	c.ignoresVolumes = true
	// The record of a suspended job does not tell when it stopped.
	c.leaveOut("are suspended or aborted, and left out", func(r record) bool { return r.suspended })
	c.leaveOut("failed before they started, and are left out", func(r record) bool {
		return r.failed && r.started.IsZero()
	})
	from, err := c.firstArrival()
	if err != nil {
		return nil, err
	}
	p, err := c.newPlay(ctx, from, func(j *newJob) time.Time { return cmp.Or(j.record.created, from) })
	if err != nil {
		return nil, err
	}
	notes := slices.Concat(c.Notes, p.useRecords())
	if err := p.run(ctx); err != nil {
		return nil, err
	}
	r := &Replay{From: from, To: p.End, Jobs: p.replayedJobs(), Notes: notes, Decisions: p.Decisions}
	r.Capacity = fit.New(p.Catalog, p.Nodes).Capacity()
	r.sumUp()
	return r, nil
}

// leaveOut drops some jobs of the files, and notes how many.
func (c *Cluster) leaveOut(description string, goes func(record) bool) {
	all := len(c.added)
	c.added = slices.DeleteFunc(slices.Clone(c.added), func(j *newJob) bool { return goes(j.record) })
	if gone := all - len(c.added); gone > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("jobs that %s: %d", description, gone))
	}
}

func (c *Cluster) firstArrival() (first time.Time, err error) {
	for _, j := range c.added {
		if created := j.record.created; !created.IsZero() && (first.IsZero() || created.Before(first)) {
			first = created
		}
	}
	switch {
	case len(c.objects[plan.Nodes.Resource]) == 0:
		return first, ErrNoNodes
	case first.IsZero():
		return first, ErrNoJobs
	default:
		return first, nil
	}
}

// useRecords leaves its estimate to a job that had not ended. It returns notes on the records that have gaps.
func (p *play) useRecords() (notes []string) {
	estimated := 0
	unknown := 0
	withoutStart := 0
	for i, part := range p.parts {
		j := &p.Jobs[i]
		if j.Runtime == 0 && !j.Expiry.IsZero() {
			j.Runtime = j.Expiry.Sub(j.Arrival)
		}
		j.Expiry = time.Time{}
		switch past := part.added.record; {
		case !past.ended.IsZero() && past.started.IsZero():
			j.Runtime = max(time.Second, past.ended.Sub(j.Arrival))
			withoutStart++
		case !past.ended.IsZero():
			j.Runtime = max(time.Second, past.ended.Sub(past.started))
		case j.Runtime > 0:
			estimated++
		default:
			unknown++
		}
	}
	if withoutStart > 0 {
		const note = "jobs with no recorded start, whose runs count from their creation: %d"
		notes = append(notes, fmt.Sprintf(note, withoutStart))
	}
	if estimated > 0 {
		notes = append(notes, fmt.Sprintf("jobs with no recorded end that run for their estimates: %d", estimated))
	}
	if unknown > 0 {
		notes = append(notes, fmt.Sprintf("jobs with no recorded end and no estimate, which run on: %d", unknown))
	}
	return notes
}

func (p *play) replayedJobs() []*ReplayedJob {
	parts := slices.Concat(p.parts, p.idle)
	jobs := make([]*ReplayedJob, len(parts))
	outcomes := p.outcomes()
	p.findJobsInTheWay(outcomes)
	for i, j := range outcomes {
		replayed := &ReplayedJob{Job: j, Arrival: parts[i].arrival, Failed: parts[i].added.record.failed}
		j.New = false
		if i < len(p.Fates) {
			replayed.Stints = p.Fates[i].Stints
			replayed.judge()
		}
		jobs[i] = replayed
	}
	slices.SortStableFunc(jobs, func(a, b *ReplayedJob) int { return a.Arrival.Compare(b.Arrival) })
	return jobs
}

func (j *ReplayedJob) judge() {
	if j.Outcome == Never {
		return
	}
	j.Reason = ""
	j.Message = ""
	switch {
	case len(j.Evictions) > 0:
		j.Outcome = Evicted
	case j.Start.Equal(j.Arrival):
		j.Outcome = Starts
	case j.Start.IsZero():
		j.Message = "waits for jobs whose ends are unknown"
	}
}
