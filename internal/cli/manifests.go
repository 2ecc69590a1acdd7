package cli

import (
	"bytes"

	"github.com/spf13/cobra"

	"muster.dev/muster/deploy"
)

func newManifestsCommand() *cobra.Command {
	var crdsOnly bool
	cmd := &cobra.Command{
		Use:     "manifests --crds-only",
		Short:   "Print Muster's CustomResourceDefinitions",
		Example: "  muster manifests --crds-only | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			if !crdsOnly {
				return usageError("pass --crds-only; there are no manifests for the controller itself")
			}
			_, err := cmd.OutOrStdout().Write(bytes.Join(deploy.CRDs(), nil))
			return err
		}),
	}
	cmd.Flags().BoolVar(&crdsOnly, "crds-only", false, "print only the CRDs")
	return cmd
}
