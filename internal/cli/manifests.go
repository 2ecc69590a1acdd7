package cli

import (
	"bytes"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"muster.dev/muster/deploy"
	"muster.dev/muster/internal/client/install"
	"muster.dev/muster/internal/core/plan"
	"muster.dev/muster/internal/kinds"
)

func newManifestsCommand() *cobra.Command {
	var settings settingsFlags
	var crdsOnly, skipCRDs, handover, podGroups, serviceMonitor bool
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print what install would apply",
		Long: `Manifests prints YAML for GitOps. It asks no cluster, so where Volcano or gRPC's controller is
installed, pass --skip-crds and apply only the CRDs that are missing. The policies that need
Kubernetes 1.36 are left out unless a flag asks for them.`,
		Example: `  muster manifests --image example.com/muster-controller:v1 --podgroups > muster.yaml
  muster manifests --crds-only | kubectl apply --server-side -f -`,
		Args: cobra.NoArgs,
		RunE: coded(func(cmd *cobra.Command, _ []string) (err error) {
			if err := settings.read(cmd); err != nil {
				return err
			}
			if settings.Image == "" && !crdsOnly {
				return errNoImage
			}
			named := slices.Contains(settings.Kinds, kinds.All.Of(plan.PodGroups.GroupVersionKind).Name)
			if podGroups && len(settings.Kinds) > 0 && !named {
				return usageError("--podgroups would gate pods that nothing ungates; add podgroups to --kinds")
			}
			if !cmd.Flags().Changed("podgroups") {
				podGroups = named && !crdsOnly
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
			if podGroups {
				objects = append(objects, install.Parse(deploy.PodGroups())...)
			}
			if serviceMonitor {
				objects = append(objects, install.Parse(deploy.ServiceMonitor())...)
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
	cmd.Flags().BoolVar(&podGroups, "podgroups", false,
		"add the policy that takes the pods with schedulerName: volcano; it needs Kubernetes 1.36 "+
			"(default: true if --kinds names podgroups)")
	cmd.Flags().BoolVar(&serviceMonitor, "service-monitor", false,
		"add a ServiceMonitor for the metrics; it needs the Prometheus Operator")
	for _, other := range []string{"skip-crds", "handover", "podgroups", "service-monitor"} {
		cmd.MarkFlagsMutuallyExclusive("crds-only", other)
	}
	return cmd
}
