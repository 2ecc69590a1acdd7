package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/podlog"
)

func newLogsCommand() *cobra.Command {
	f := jobFlags{groups: true}
	var following bool
	var tail int64
	cmd := &cobra.Command{
		Use:   "logs [TYPE/]NAME...",
		Short: "Print the output of all of a job's pods",
		Example: `  muster logs train --tail 20
  muster logs -f vcjob/train`,
		RunE: whileRead(nil, coded(func(cmd *cobra.Command, args []string) error {
			client, found, err := f.findSome(cmd, args)
			if err != nil {
				return err
			}
			display := follow.NewDisplay(cmd.OutOrStdout(), cmd.ErrOrStderr(), "")
			options := follow.Options{StreamLogs: true, Quiet: true}
			if tail >= 0 {
				options.Tail = &tail
			}
			if !following {
				return printLogs(cmd.Context(), client, found, options.Tail, display)
			}
			return followLogs(cmd.Context(), follow.New(client, display, options), found)
		})),
	}
	f.addForAction(cmd)
	cmd.Flags().BoolVarP(&following, "follow", "f", false, "go on, with new pods too, until the jobs have finished")
	cmd.Flags().Int64Var(&tail, "tail", -1, "start with only so many of each container's last lines; -1 for all")
	return cmd
}

func followLogs(ctx context.Context, follower *follow.Follower, found []jobs.Job) error {
	if err := follower.Attach(ctx, found); err != nil {
		return err
	}
	if err := follower.Wait(ctx); err != nil {
		return err
	}
	complete := follower.FinishLogs(ctx)
	if !complete {
		return exitError{code: exitInternal}
	}
	return ctx.Err()
}

// printLogs prints all that it can read, whichever containers fail.
func printLogs(ctx context.Context, client *submit.Client, found []jobs.Job, tail *int64, out *follow.Display) error {
	var failures []error
	options := corev1.PodLogOptions{TailLines: tail}
	// A launcher's pod is in both its Job and its PodGroup.
	printed := sets.New[podlog.Source]()
	for _, job := range found {
		pods, err := job.Pods(ctx, client.API)
		if err != nil {
			return err
		}
		var sources []podlog.Source
		for _, pod := range pods {
			for _, status := range podlog.Started(pod) {
				sources = append(sources, podlog.SourceOf(pod, status.Name))
			}
		}
		for _, source := range sources {
			if !printed.Has(source) {
				printed.Insert(source)
				failures = append(failures, podlog.Fetch(ctx, client.Typed, source, options, out.Output))
			}
		}
		if len(sources) == 0 {
			const silent = "%s has no output: its pods have not started, or have been deleted; see 'muster why %s'"
			out.Notice(silent, job.Title(), job.Reference())
		}
	}
	return errors.Join(failures...)
}
