package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
)

func newQueuesCommand() *cobra.Command {
	var target clusterFlags
	var output format
	var namespace string
	cmd := &cobra.Command{
		Use:   "queues [NAME...]",
		Short: "Show how the tree of queues shares the cluster, and who waits in what order",
		Example: `  muster queues
  muster queues research -o yaml`,
		RunE: coded(func(cmd *cobra.Command, names []string) error {
			client, _, err := target.connect(cmd)
			if err != nil {
				return err
			}
			overview, err := readOverview(cmd.Context(), client, names)
			if err != nil {
				return err
			}
			if output.structured() {
				return output.print(cmd.OutOrStdout(), only(overview, names))
			}
			tree := drawTree(overview, names)
			tables := []table{tree.table(output.name == "wide")}
			line := lineTable(tree.queues(), namespace)
			for _, further := range []table{tree.roomTable(), tree.problemTable(), line} {
				if len(further) > 1 {
					tables = append(tables, further)
				}
			}
			err = output.print(cmd.OutOrStdout(), nil, tables...)
			for _, unread := range overview.Unread {
				sayTo(cmd.ErrOrStderr())("Not known: %s", unread)
			}
			return err
		}),
	}
	target.addTo(cmd)
	output.addTo(cmd, "json", "yaml", "wide")
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "in the table, show only this namespace's waiting jobs")
	cmd.Flags().BoolP("all-namespaces", "A", true, "show the waiting jobs of every namespace")
	return cmd
}

// readOverview makes sure that the named queues are in it.
func readOverview(ctx context.Context, client *submit.Client, names []string) (*jobs.Overview, error) {
	overview, err := jobs.ReadOverview(ctx, client.API)
	if apierrors.IsNotFound(err) {
		return nil, usageError("this cluster has no queues; 'muster install' adds them")
	}
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if jobs.FindQueue(overview.Queues, name) == nil {
			return nil, usageError("there is no queue %s", name)
		}
	}
	return overview, nil
}

// only keeps the named queues, or all if there is no name.
func only(overview *jobs.Overview, names []string) jobs.Overview {
	kept := *overview
	unnamed := func(q *jobs.Queue) bool { return len(names) > 0 && !slices.Contains(names, q.Name) }
	kept.Queues = slices.DeleteFunc(slices.Clone(kept.Queues), unnamed)
	return kept
}

// lineTable shows the waiting jobs of one namespace, or of all.
func lineTable(queues []*jobs.Queue, namespace string) table {
	rows := table{{"QUEUE", "PLACE", "NAMESPACE", "JOB", "PODS", "AGE", "CAUSE"}}
	for _, q := range queues {
		for i, w := range q.Waiting {
			cause := w.Message
			if w.Reserved {
				cause += " (has " + jobs.Reservation(w.Reason) + ")"
			}
			if namespace == "" || namespace == w.Namespace {
				rows.add(q.Name, i+1, w.Namespace, w.Job, w.Pods, age(w.Since.Time), cause)
			}
		}
	}
	return rows
}
