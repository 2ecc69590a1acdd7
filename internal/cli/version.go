package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"muster.dev/muster/internal/version"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of Muster and of its local cluster",
		Example: "  muster version",
		Args:    cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "muster %s (Kubernetes %s, %s, %s/%s)\n",
				version.Muster(), version.Kubernetes, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		}),
	}
}
