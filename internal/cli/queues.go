package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"muster.dev/muster/internal/client/jobs"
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
			queues, err := jobs.Queues(cmd.Context(), client.API)
			if apierrors.IsNotFound(err) {
				return usageError("this cluster has no queues; 'muster install' adds them")
			} else if err != nil {
				return err
			}
			for _, name := range names {
				if !slices.ContainsFunc(queues, func(q *jobs.Queue) bool { return q.Name == name }) {
					return usageError("there is no queue %s", name)
				}
			}
			queues = slices.DeleteFunc(
				append([]*jobs.Queue{}, queues...),
				func(q *jobs.Queue) bool { return len(names) > 0 && !slices.Contains(names, q.Name) },
			)
			return output.print(
				cmd.OutOrStdout(),
				map[string]any{"queues": queues},
				queueTables(queues, namespace, output.name == "wide")...)
		}),
	}
	target.addTo(cmd)
	output.addTo(cmd, "json", "yaml", "wide")
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "in the table, show only this namespace's waiting jobs")
	cmd.Flags().BoolP("all-namespaces", "A", true, "show the waiting jobs of every namespace")
	return cmd
}

func queueTables(queues []*jobs.Queue, namespace string, wide bool) []table {
	use := table{{"QUEUE", "STATE", "RUNNING", "WAITING", "USED/LIMIT", "PRIORITY", "WEIGHT"}}
	line := table{{"QUEUE", "PLACE", "NAMESPACE", "JOB", "PODS", "AGE", "CAUSE"}}
	for _, q := range queues {
		use = append(
			use,
			[]string{
				q.Name,
				q.State,
				fmt.Sprint(q.Running),
				fmt.Sprint(len(q.Waiting)),
				usage(q),
				fmt.Sprint(q.Priority),
				fmt.Sprint(q.Weight),
			},
		)
		for i, w := range q.Waiting {
			if namespace == "" || namespace == w.Namespace {
				line = append(
					line,
					[]string{
						q.Name,
						fmt.Sprint(i + 1),
						w.Namespace,
						w.Job,
						fmt.Sprint(w.Pods),
						age(w.Since.Time),
						w.Message,
					},
				)
			}
		}
	}
	for i := range use {
		if !wide {
			use[i] = use[i][:5]
		}
	}
	if len(line) == 1 {
		return []table{use}
	}
	return []table{use, line}
}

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
