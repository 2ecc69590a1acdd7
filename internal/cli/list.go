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
	f := jobFlags{groups: true}
	var output format
	cmd := &cobra.Command{
		Use:        "list [[TYPE/]NAME...]",
		Aliases:    []string{"ls"},
		SuggestFor: []string{"get", "ps"},
		Short:      "List " + kinds.All.Jobs().Titles() + ", and the jobs that have a PodGroup",
		Example: `  muster list
  muster list -A -l team=vision -o wide`,
		RunE: coded(func(cmd *cobra.Command, args []string) error {
			client, found, err := f.find(cmd, args)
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
			var wide prospects
			if output.name == "wide" {
				wide = readProspects(cmd, client, found)
			}
			rows := jobTable(found, wide, f.allNamespaces, output.name)
			return output.print(cmd.OutOrStdout(), listOf(objects), rows)
		}),
	}
	f.addForMany(cmd)
	output.addTo(cmd, "json", "yaml", "wide", "name")
	return cmd
}

func jobTable(found []jobs.Job, wide prospects, withNamespace bool, output string) table {
	var rows table
	if output == "name" {
		for _, job := range found {
			rows.add(job.Title())
		}
		return rows
	}
	rows.add("NAMESPACE", "NAME", "STATE", "SUCCEEDED", "FAILED", "ACTIVE",
		"QUEUE", "DURATION", "AGE", "MANAGED", "GPUS", "PRIORITY", "STARTS-IN", "CAUSE")
	for _, job := range found {
		state := job.State
		created := job.GetCreationTimestamp().Time
		took := duration.HumanDuration(cmp.Or(state.Ended, time.Now()).Sub(created))
		var succeeded, failed string
		if !state.Uncounted {
			succeeded = state.Successes()
			failed = fmt.Sprint(state.Failed)
		}
		rows.add(job.GetNamespace(), job.Title(), state.Category(), succeeded, failed, state.Active,
			job.Queue(), took, age(created), job.Managed(),
			gpusOf(job), wide.priorityOf(job), wide.startOf(job), cmp.Or(wide.whyNever(job), causeOf(job)))
	}
	if !withNamespace {
		rows = rows.without("NAMESPACE")
	}
	if output != "wide" {
		rows = rows.without("MANAGED", "GPUS", "PRIORITY", "STARTS-IN", "CAUSE")
	}
	return rows
}

// causeOf goes by the job alone. 'muster why' reads its pods and events too.
func causeOf(job jobs.Job) string {
	now := time.Now()
	switch state := job.State; {
	case state.Blocked() || state.Finished():
		return cmp.Or(state.Blocker.Message, state.Message)
	case state.Transition == workload.Restarting:
		return cmp.Or(state.RetryCause, state.Passing.Message)
	case state.Passing.Message != "":
		return state.Passing.Message
	case state.Transition != "":
		return state.Message
	case job.Kind.RetryAt(job.Typed, now).After(now):
		return "it is backing off after a failure"
	case state.Unready:
		return "none of its pods is ready"
	default:
		return state.Message
	}
}
