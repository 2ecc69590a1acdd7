package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/terminal"
	"muster.dev/muster/internal/verify/audit"
)

func newAuditCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "audit FILE",
		Short: "Check the promises on a history that --history saved",
		Long: `Audit checks the promises on a history that --history saved.

Exit codes: 0 they held, 2 the file cannot be read, 4 a promise was broken.`,
		Example: `  muster run --simulate --faults lossy --history run.jsonl job.yaml
  muster audit run.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: coded(func(cmd *cobra.Command, args []string) error {
			history, err := loadHistory(args[0])
			if err != nil {
				return err
			}
			report, verdict := judge(history)
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), terminal.PlainLines(report)); err != nil {
				return err
			}
			return verdict
		}),
	}
}

func loadHistory(path string) (*audit.History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, exitError{code: exitUsage, cause: err}
	}
	defer func() { _ = file.Close() }()
	history, err := audit.Load(file)
	if err != nil {
		return nil, usageError("%s: %w", path, err)
	}
	return history, nil
}

// judge returns an exitError as the verdict if a promise was broken.
func judge(history *audit.History) (report string, verdict error) {
	found := audit.Judge(history)
	if slices.ContainsFunc(found, audit.Finding.Broken) {
		verdict = exitError{code: exitPromiseBroken}
	}
	return audit.Report(history, found), verdict
}
