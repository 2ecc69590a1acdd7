// Package forecast tells what will become of a cluster's jobs, and what would under other jobs, queues or nodes. It
// runs the kinds' and admission's own code in virtual time, and writes nothing.
package forecast

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"muster.dev/muster/api/v1alpha1"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/core/tracking"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

// Forecast is what becomes of all unfinished jobs, if each keeps to its estimate and those without one run on.
type Forecast struct {
	Now   time.Time `json:"now"`
	Jobs  []*Job    `json:"jobs"`
	Notes []string  `json:"notes,omitempty"`
}

// Outcome sums a job's forecast up.
type Outcome string

// The outcomes.
const (
	// Runs is for a job that has room, and keeps it.
	Runs Outcome = "Runs"
	// Starts is for one that gets room at once, or as soon as its victims have stopped.
	Starts Outcome = "Starts"
	// Waits is for one that starts later, or at a time that is unknown.
	Waits Outcome = "Waits"
	// Evicted is for one that has room, and loses some or all of it.
	Evicted Outcome = "Evicted"
	// Never is for one that would not start even if all other jobs ended.
	Never Outcome = "Never"
)

// Job is the forecast for one job.
type Job struct {
	Ref
	Outcome Outcome `json:"outcome"`
	// Queue is empty for a job that is no gang.
	Queue string `json:"queue,omitempty"`
	// New is set for a job of the files.
	New bool `json:"new,omitempty"`
	// Start is when it first has room, and End when it is done. Each is zero if it is unknown.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Domains are those in which a gang with a topology first has room.
	Domains []v1alpha1.Domain `json:"domains,omitempty"`
	// Overrun is set if it runs, and is past its estimate.
	Overrun bool `json:"overrun,omitempty"`
	// Expires is set if its End is that of its deadline.
	Expires bool `json:"expires,omitempty"`
	// Reason and Message say why it waits now, or can never start.
	Reason  tracking.Reason `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`
	// WaitsFor has some of the jobs whose room it waits for, the last to end first.
	WaitsFor  []Ref      `json:"waitsFor,omitempty"`
	Evictions []Eviction `json:"evictions,omitempty"`
	Evicts    []Ref      `json:"evicts,omitempty"`
	// Before is set by Compare, if the forecast was another without the change.
	Before *Before `json:"before,omitempty"`
}

// Eviction is a loss of room.
type Eviction struct {
	At    time.Time              `json:"at"`
	Cause v1alpha1.EvictionCause `json:"cause"`
	// For is zero for a drain.
	For  Ref `json:"for,omitzero"`
	Pods int `json:"pods"`
	// Whole is set if the job loses all its room and queues again. Restart is then when it has room again, or zero.
	Whole   bool      `json:"whole"`
	Restart time.Time `json:"restart,omitzero"`
}

// Ref names a job.
type Ref struct {
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	Kind       string    `json:"kind"`
	APIVersion string    `json:"apiVersion"`
	UID        types.UID `json:"-"`
}

func refOf(kind *workload.Kind, job plan.Object) Ref {
	return refTo(job.GetNamespace(), metav1.NewControllerRef(job, kind.Resource.GroupVersionKind))
}

func refTo(namespace string, job *metav1.OwnerReference) Ref {
	return Ref{Namespace: namespace, Name: job.Name, Kind: job.Kind, APIVersion: job.APIVersion, UID: job.UID}
}

// Title is TYPE/NAME, as the commands take it.
func (r Ref) Title() string {
	if kind := kinds.All.JobOf(schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)); kind != nil {
		return kind.Title(r.Name)
	}
	return strings.ToLower(r.Kind) + "/" + r.Name
}

func (r Ref) String() string { return r.Title() + " in " + r.Namespace }

// Forecast looks ahead until nothing more is known to happen.
func (c *Cluster) Forecast(ctx context.Context, now time.Time) (*Forecast, error) {
	return c.forecast(ctx, now, time.Time{})
}

// AtOnce looks no further than the present, so it knows of no job when it will stop waiting.
func (c *Cluster) AtOnce(ctx context.Context, now time.Time) (*Forecast, error) {
	return c.forecast(ctx, now, now)
}

func (c *Cluster) forecast(ctx context.Context, now, until time.Time) (*Forecast, error) {
	// A cluster stores its times in whole seconds.
	now = now.Truncate(time.Second)
	p, err := c.newPlay(ctx, now, func(*newJob) time.Time { return now })
	if err != nil {
		return nil, err
	}
	p.Until = until
	if err := p.run(ctx); err != nil {
		return nil, err
	}
	f := &Forecast{Now: now, Jobs: p.outcomes(), Notes: c.Notes}
	p.findJobsInTheWay(f.Jobs)
	slices.SortStableFunc(f.Jobs, byTurn)
	return f, nil
}

// byTurn puts the jobs in the order in which they start.
func byTurn(a, b *Job) int {
	stage := func(j *Job) int {
		switch {
		case j.Outcome == Never:
			return 2
		case j.Start.IsZero():
			return 1
		default:
			return 0
		}
	}
	return cmp.Or(
		cmp.Compare(stage(a), stage(b)),
		a.Start.Compare(b.Start),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Name, b.Name),
	)
}

// Find returns nil for a job that has finished, or is not Muster's.
func (f *Forecast) Find(job types.UID) *Job {
	if i := slices.IndexFunc(f.Jobs, func(j *Job) bool { return j.UID == job }); i >= 0 {
		return f.Jobs[i]
	}
	return nil
}
