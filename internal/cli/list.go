package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/workload"
)

func newListCommand() *cobra.Command {
	var f jobFlags
	var output format
	cmd := &cobra.Command{
		Use:        "list [[TYPE/]NAME...]",
		Aliases:    []string{"ls"},
		SuggestFor: []string{"get", "ps"},
		Short:      "List " + kinds.All.Jobs().Titles(),
		Example: `  muster list
  muster list -A -l team=vision -o wide`,
		RunE: coded(func(cmd *cobra.Command, args []string) error {
			_, found, err := f.find(cmd, args)
			if err != nil {
				return err
			}
			if len(found) == 0 && !output.structured() {
				sayTo(cmd.ErrOrStderr())("%s", f.nothingFound())
				return nil
			}
			var objects []*unstructured.Unstructured
			for _, job := range found {
				objects = append(objects, job.Unstructured)
			}
			return output.print(cmd.OutOrStdout(), listOf(objects), jobTable(found, f.allNamespaces, output.name))
		}),
	}
	f.addForMany(cmd)
	output.addTo(cmd, "json", "yaml", "wide", "name")
	return cmd
}

func jobTable(found []jobs.Job, withNamespace bool, output string) table {
	rows := table{
		{"NAMESPACE", "NAME", "STATE", "SUCCEEDED", "FAILED", "ACTIVE", "QUEUE", "DURATION", "AGE", "MANAGED", "CAUSE"},
	}
	for _, job := range found {
		s := job.State
		created := job.GetCreationTimestamp().Time
		succeeded := s.Successes()
		failed := fmt.Sprint(s.Failed)
		if s.Uncounted {
			succeeded = ""
			failed = ""
		}
		rows = append(rows, []string{
			job.GetNamespace(),
			job.Title(),
			string(s.Category()),
			succeeded,
			failed,
			fmt.Sprint(s.Active),
			job.Kind.Queue(job.Typed),
			duration.HumanDuration(
				cmp.Or(s.Ended, time.Now()).Sub(created),
			),
			age(created),
			fmt.Sprint(job.Managed()),
			causeOf(job),
		})
	}
	first := 1
	end := len(rows[0]) - 2
	switch {
	case output == "name":
		rows = rows[1:]
		end = 2
	case withNamespace:
		first = 0
	}
	if output == "wide" {
		end += 2
	}
	for i := range rows {
		rows[i] = rows[i][first:end]
	}
	return rows
}

// causeOf goes by the job alone. 'muster why' reads its pods too.
func causeOf(job jobs.Job) string {
	switch s, now := job.State, time.Now(); {
	case s.Blocker.Message != "" || s.Outcome != workload.Unfinished:
		return cmp.Or(s.Blocker.Message, s.Message)
	case job.Kind.RetryAt(job.Typed, now).After(now):
		return "it is backing off after a failure"
	case s.Unready:
		return "none of its pods is ready"
	default:
		return s.Message
	}
}
