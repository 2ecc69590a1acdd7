package cli

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/preflight"
	"muster.dev/muster/internal/client/submit"
)

func newSubmitCommand() *cobra.Command {
	var target clusterFlags
	var in input
	var output format
	cmd := &cobra.Command{
		Use:        "submit FILE...",
		SuggestFor: []string{"apply", "create"},
		Short:      "Check manifests, and hand their jobs to Muster on a cluster",
		Example: `  muster submit job.yaml
  muster wait $(muster submit -o name job.yaml)`,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			say := sayTo(cmd.OutOrStdout())
			in.notice = follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), "").Notice
			if err := cmp.Or(notEmpty(cmd, "namespace"), in.read(ctx, cmd.InOrStdin())); err != nil {
				return err
			}
			client, namespace, err := target.connect(cmd)
			if err != nil {
				return err
			}
			items := submit.Prepare(in.objects, cmp.Or(in.namespace, namespace), true)
			if err := in.preflight(ctx, preflight.Target{Client: client}, items); err != nil {
				return err
			}
			submission := &submit.Submission{Client: client, Notice: in.notice}
			var jobs []*unstructured.Unstructured
			for _, item := range items {
				switch stored, err := put(ctx, submission, item); {
				case err != nil:
					return err
				case item.Kind == nil && output.name == "":
					say("%s/%s applied", strings.ToLower(stored.GetKind()), stored.GetName())
				case item.Kind == nil:
				case output.structured():
					jobs = append(jobs, stored)
				case output.name == "name":
					say("%s", item.Kind.Title(stored.GetName()))
				default:
					say("%s submitted", item.Kind.Title(stored.GetName()))
				}
			}
			return output.print(cmd.OutOrStdout(), listOf(jobs))
		}),
	}
	target.addTo(cmd)
	in.addTo(cmd)
	output.addTo(cmd, "json", "yaml", "name")
	return cmd
}
