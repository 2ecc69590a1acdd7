package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/client/doctor"
	"muster.dev/muster/internal/client/install"
)

func newDoctorCommand() *cobra.Command {
	var target clusterFlags
	var output format
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a cluster for what keeps Muster from working",
		Long: `Doctor checks the version, the APIs, the controller's rights, the leader, all jobs and queues,
and the pods that ask for Volcano. It changes nothing.
It also works before Muster is installed, and lists what a move from Volcano or gRPC's controller would stop or change.
The table has the first few findings of each cause, and --output has them all.
The exit code is 1 if it finds a problem; warnings leave it at 0.`,
		Example: "  muster doctor --context staging",
		Args:    cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			client, namespace, err := target.connect(cmd)
			if err != nil {
				return err
			}
			findings := doctor.Examine(cmd.Context(), install.Cluster{Client: client}, namespace)
			rows := table{{"CHECK", "RESULT", "DETAIL"}}
			for _, f := range doctor.Abridge(findings) {
				rows.add(f.Check, f.Level, f.Message)
			}
			if err := output.print(cmd.OutOrStdout(), map[string]any{"findings": findings}, rows); err != nil {
				return err
			}
			if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem }) {
				return exitError{code: exitFailed}
			}
			return nil
		}),
	}
	target.addTo(cmd)
	output.addTo(cmd, "json", "yaml")
	return cmd
}
