package cli

import (
	"bytes"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/client/install"
)

func newManifestsCommand() *cobra.Command {
	var settings settingsFlags
	var crdsOnly, skipCRDs, handover bool
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print what install would apply",
		Long: `Manifests prints YAML for GitOps. It asks no cluster, so where Volcano or gRPC's controller is
installed, pass --skip-crds and apply only the CRDs that are missing.`,
		Example: `  muster manifests --image example.com/muster-controller:v1 > muster.yaml
  muster manifests --crds-only | kubectl apply --server-side -f -`,
		Args: cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) (err error) {
			if err := settings.read(cmd); err != nil {
				return err
			}
			if settings.Image == "" && !crdsOnly {
				return errNoImage
			}
			var out bytes.Buffer
			if !skipCRDs {
				out.Write(bytes.Join(deploy.CRDs(), nil))
			}
			var objects []*unstructured.Unstructured
			if !crdsOnly {
				objects = install.Controller(settings.Settings)
			}
			if handover {
				objects = append(objects, install.Parse(deploy.Handover())...)
			}
			for _, obj := range objects {
				out.WriteString("---\n")
				err = errors.Join(err, new(printers.YAMLPrinter).PrintObj(obj, &out))
			}
			if err == nil {
				_, err = out.WriteTo(cmd.OutOrStdout())
			}
			return err
		}),
	}
	settings.addTo(cmd)
	cmd.Flags().BoolVar(&crdsOnly, "crds-only", false, "print only the CRDs")
	cmd.Flags().BoolVar(&skipCRDs, "skip-crds", false, "print all but the CRDs")
	cmd.Flags().BoolVar(&handover, "handover", false,
		"add the policy behind the namespace label muster.dev/manage; it needs Kubernetes 1.36")
	for _, other := range []string{"skip-crds", "handover"} {
		cmd.MarkFlagsMutuallyExclusive("crds-only", other)
	}
	return cmd
}
