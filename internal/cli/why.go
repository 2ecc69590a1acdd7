package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/why"
	"muster.dev/muster/internal/terminal"
)

func newWhyCommand() *cobra.Command {
	f := jobFlags{groups: true, byPods: true}
	var output format
	cmd := &cobra.Command{
		Use:        "why [TYPE/]NAME",
		SuggestFor: []string{"describe", "status", "explain"},
		Short:      "Say why a job waits or has failed, and what would help",
		Example: `  muster why train
  muster why -n research vcjob/train -o json`,
		Args: cobra.ExactArgs(1),
		RunE: coded(func(cmd *cobra.Command, args []string) error {
			client, jobs, err := f.find(cmd, args)
			if err != nil {
				return err
			}
			defaults, err := planDefaults("")
			if err != nil {
				return err
			}
			facts, err := why.Gather(cmd.Context(), client, jobs[0], defaults)
			if err != nil {
				return err
			}
			answer := why.Explain(facts)
			if output.structured() {
				return output.print(cmd.OutOrStdout(), answer)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.PlainLines(answer.String()))
			return err
		}),
	}
	f.addForOne(cmd)
	output.addTo(cmd, "json", "yaml")
	return cmd
}
