package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"

	"muster.dev/muster/internal/client/jobs"
)

func newSuspendCommand() *cobra.Command {
	return newChangeCommand("suspended", jobs.Job.Suspend, &cobra.Command{
		Use:   "suspend [TYPE/]NAME...",
		Short: "Stop a job's pods and free its room, until it is resumed",
		Long: "Suspend sets spec.suspend on a Job, a JobSet or a Volcano CronJob, and aborts a Volcano Job.\n" +
			"A LoadTest or a JobFlow cannot be suspended.",
		Example: "  muster suspend train",
	})
}

func newResumeCommand() *cobra.Command {
	return newChangeCommand("resumed", jobs.Job.Resume, &cobra.Command{
		Use:     "resume [TYPE/]NAME...",
		Short:   "Let a suspended job go on",
		Example: "  muster resume -l team=vision",
	})
}

func newDeleteCommand() *cobra.Command {
	return newChangeCommand("deleted", jobs.Job.Delete, &cobra.Command{
		Use:        "delete [TYPE/]NAME...",
		SuggestFor: []string{"cancel", "kill", "rm"},
		Short:      "Delete jobs and their pods",
		Example:    "  muster delete vcjob/train",
	})
}

// jobChange is a method of jobs.Job that changes the job.
type jobChange func(jobs.Job, context.Context, dynamic.Interface) error

// newChangeCommand completes a command that changes each chosen job, whatever becomes of the others.
func newChangeCommand(done string, change jobChange, cmd *cobra.Command) *cobra.Command {
	var f jobFlags
	f.addForAction(cmd)
	cmd.RunE = coded(func(cmd *cobra.Command, args []string) error {
		client, found, err := f.findWhole(cmd, args)
		if err == nil && len(found) == 0 {
			sayTo(cmd.ErrOrStderr())("%s", f.nothingFound())
		}
		for _, job := range found {
			failure := change(job, cmd.Context(), client.Dynamic)
			// A selector is bound to match finished jobs too, so only one that is named is an error. It may also
			// match a job that has gone with its parent.
			skipped := len(args) == 0 && (errors.Is(failure, jobs.ErrFinished) || apierrors.IsNotFound(failure))
			if failure == nil {
				sayTo(cmd.OutOrStdout())("%s %s", job.Title(), done)
			} else if !skipped {
				err = errors.Join(err, fmt.Errorf("%s: %w", job.Title(), failure))
			}
		}
		return err
	})
	return cmd
}
