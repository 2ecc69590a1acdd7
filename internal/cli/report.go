package cli

import (
	"io"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/timeline"
	"muster.dev/muster/internal/terminal"
)

func newReportCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "report HISTORY",
		Short: "Draw a history that --history saved, as a timeline in one HTML page",
		Example: `  muster run --history run.jsonl job.yaml
  muster report run.jsonl -o run.html`,
		Args: cobra.ExactArgs(1),
		RunE: coded(func(cmd *cobra.Command, args []string) error {
			if _, _, isTerminal := terminal.Size(cmd.OutOrStdout()); isTerminal && path == "" {
				return usageError("name the page with -o, as in: muster report run.jsonl -o run.html")
			}
			if err := checkWritable("output", path, args[0]); err != nil {
				return err
			}
			history, err := loadHistory(args[0])
			if err != nil {
				return err
			}
			write := func(w io.Writer) error { return timeline.Write(w, history) }
			if path == "" {
				return write(cmd.OutOrStdout())
			}
			return save(path, write)
		}),
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "the page to write (default: standard output)")
	return cmd
}
