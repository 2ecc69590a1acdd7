package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/timeline"
)

const (
	exportCommand = "kubectl get nodes,queues,priorityclasses,jobs,vcjob -A -o yaml"
	// shownUnstarted bounds the table of the jobs that a replay leaves without room.
	shownUnstarted = 20
)

// printPlan leads with what differs from a cluster without the change, unless that is nil.
func printPlan(cmd *cobra.Command, output *format, before, after *forecast.Cluster) error {
	now := time.Now()
	f, err := after.Forecast(cmd.Context(), now)
	if err != nil {
		return err
	}
	if before != nil {
		without, err := before.Forecast(cmd.Context(), now)
		if err != nil {
			return err
		}
		f.Compare(without)
	}
	for _, note := range f.Notes {
		sayTo(cmd.ErrOrStderr())("Note: %s", note)
	}
	if output.structured() {
		return output.print(cmd.OutOrStdout(), f)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), planText(f, before != nil))
	return err
}

func planText(f *forecast.Forecast, compared bool) string {
	same := slices.DeleteFunc(slices.Clone(f.Jobs), (*forecast.Job).Changed)
	changed := f.Jobs[:len(f.Jobs)-len(same)]
	rest := planTable(same, f.Now).without("BEFORE").String()
	switch {
	case len(f.Jobs) == 0:
		return "No job runs or waits.\n"
	case !compared:
		return rest
	case len(changed) == 0:
		return "Nothing changes for any job.\n\n" + rest
	case len(same) == 0:
		return "What changes:\n" + planTable(changed, f.Now).String()
	default:
		return "What changes:\n" + planTable(changed, f.Now).String() + "\nAs before:\n" + rest
	}
}

func planTable(jobs []*forecast.Job, now time.Time) table {
	rows := table{{"NAMESPACE", "JOB", "QUEUE", "BEFORE", "OUTCOME", "FORECAST"}}
	for _, j := range jobs {
		before := "new"
		if j.Before != nil {
			before = j.Before.Describe(now)
		}
		rows.add(j.Namespace, j.Title(), j.Queue, before, j.Outcome, j.Describe(now))
	}
	return rows
}

func (f *planFlags) printReplay(cmd *cobra.Command, cluster *forecast.Cluster) error {
	r, err := cluster.Replay(cmd.Context())
	if errors.Is(err, forecast.ErrNoNodes) || errors.Is(err, forecast.ErrNoJobs) {
		return usageError("%w; --replay takes the output of: %s", err, exportCommand)
	}
	if err != nil {
		return err
	}
	for _, note := range r.Notes {
		sayTo(cmd.ErrOrStderr())("Note: %s", note)
	}
	if err := save(f.report, func(w io.Writer) error { return timeline.WriteReplay(w, r) }); err != nil {
		return err
	}
	tables := []table{replayTable(r)}
	if unstarted := unstartedTable(r); len(unstarted) > 1 {
		tables = append(tables, unstarted)
	}
	if !f.output.structured() {
		span := duration.HumanDuration(r.To.Sub(r.From))
		sayTo(cmd.OutOrStdout())("Jobs replayed: %d, over %s from %s", len(r.Jobs), span, r.From.Format(time.RFC3339))
	}
	return f.output.print(cmd.OutOrStdout(), r, tables...)
}

func replayTable(r *forecast.Replay) table {
	rows := table{{"QUEUE", "JOBS", "STARTED", "MEDIAN WAIT", "95% WAIT", "LONGEST WAIT", "EVICTIONS", "USE"}}
	for _, q := range r.Queues {
		wait := func(seconds float64) string {
			if q.Started == 0 {
				return ""
			}
			return duration.HumanDuration(time.Duration(seconds * float64(time.Second)))
		}
		w := q.Waits
		rows.add(q.Name, q.Jobs, q.Started, wait(w.Median), wait(w.P95), wait(w.Longest), q.Evictions, useText(q.Use))
	}
	return rows
}

func useText(use map[corev1.ResourceName]float64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(use)) {
		parts = append(parts, fmt.Sprintf("%s %.1f%%", name, 100*use[name]))
	}
	return strings.Join(parts, ", ")
}

func unstartedTable(r *forecast.Replay) table {
	rows := table{{"NAMESPACE", "NOT STARTED", "QUEUE", "CAUSE"}}
	unstarted := slices.DeleteFunc(
		slices.Clone(r.Jobs),
		func(j *forecast.ReplayedJob) bool { return len(j.Stints) > 0 },
	)
	for _, j := range unstarted[:min(len(unstarted), shownUnstarted)] {
		rows.add(j.Namespace, j.Title(), j.Queue, j.Message)
	}
	if more := len(unstarted) - shownUnstarted; more > 0 {
		rows.add("", fmt.Sprintf("and %d more", more), "", "-o json has them all")
	}
	return rows
}
