package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/schedule/fit"
)

func newQueuesCommand() *cobra.Command {
	var target clusterFlags
	var output format
	var namespace string
	cmd := &cobra.Command{
		Use:   "queues [NAME...]",
		Short: "Show each queue's use against its limits, and who waits in what order",
		Example: `  muster queues
  muster queues research -o yaml`,
		RunE: coded(func(cmd *cobra.Command, names []string) error {
			client, _, err := target.connect(cmd)
			if err != nil {
				return err
			}
			queues, err := findQueues(cmd.Context(), client, names)
			if err != nil {
				return err
			}
			tables := []table{queueTable(queues, output.name == "wide")}
			if line := lineTable(queues, namespace); len(line) > 1 {
				tables = append(tables, line)
			}
			return output.print(cmd.OutOrStdout(), map[string]any{"queues": queues}, tables...)
		}),
	}
	target.addTo(cmd)
	output.addTo(cmd, "json", "yaml", "wide")
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "in the table, show only this namespace's waiting jobs")
	cmd.Flags().BoolP("all-namespaces", "A", true, "show the waiting jobs of every namespace")
	return cmd
}

// findQueues returns the named queues, or all if there is no name. The result is never nil, which JSON prints as null.
func findQueues(ctx context.Context, client *submit.Client, names []string) ([]*jobs.Queue, error) {
	all, err := jobs.Queues(ctx, client.API)
	if apierrors.IsNotFound(err) {
		return nil, usageError("this cluster has no queues; 'muster install' adds them")
	}
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(q *jobs.Queue) bool { return q.Name == name }) {
			return nil, usageError("there is no queue %s", name)
		}
	}
	chosen := []*jobs.Queue{}
	for _, queue := range all {
		if len(names) == 0 || slices.Contains(names, queue.Name) {
			chosen = append(chosen, queue)
		}
	}
	return chosen, nil
}

func queueTable(queues []*jobs.Queue, wide bool) table {
	rows := table{{"QUEUE", "STATE", "RUNNING", "WAITING", "USED/LIMIT", "PRIORITY", "WEIGHT"}}
	for _, q := range queues {
		rows.add(q.Name, q.State, q.Running, len(q.Waiting), usage(q), q.Priority, q.Weight)
	}
	if wide {
		return rows
	}
	return rows.without("PRIORITY", "WEIGHT")
}

// lineTable shows the waiting jobs of one namespace, or of all.
func lineTable(queues []*jobs.Queue, namespace string) table {
	rows := table{{"QUEUE", "PLACE", "NAMESPACE", "JOB", "PODS", "AGE", "CAUSE"}}
	for _, q := range queues {
		for i, w := range q.Waiting {
			cause := w.Message
			if w.Reserved {
				cause += " (has the reservation)"
			}
			if namespace == "" || namespace == w.Namespace {
				rows.add(q.Name, i+1, w.Namespace, w.Job, w.Pods, age(w.Since.Time), cause)
			}
		}
	}
	return rows
}

// usage leaves out the count of pods, unless that is limited or is all that the queue uses.
func usage(q *jobs.Queue) string {
	used := fit.AmountsOf(q.Used)
	limit := fit.AmountsOf(q.Limit)
	var parts []string
	for _, name := range fit.Max(used, limit).Names() {
		if _, limited := limit[name]; limited {
			parts = append(parts, fmt.Sprintf("%s %s/%s", name, used.Text(name), limit.Text(name)))
		} else if name != corev1.ResourcePods || len(used) == 1 {
			parts = append(parts, fmt.Sprintf("%s %s", name, used.Text(name)))
		}
	}
	return strings.Join(parts, ", ")
}
