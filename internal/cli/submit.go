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
			in.notice = follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), "").Notice
			if err := notEmpty(cmd, "namespace"); err != nil {
				return err
			}
			if err := in.read(ctx, cmd.InOrStdin()); err != nil {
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
			return submitAndList(cmd, &submit.Submission{Client: client, Notice: in.notice}, items, &output)
		}),
	}
	target.addTo(cmd)
	in.addTo(cmd)
	output.addTo(cmd, "json", "yaml", "name")
	return cmd
}

// submitAndList reports each item as soon as it is stored. With --output, it lists only the jobs.
func submitAndList(cmd *cobra.Command, submission *submit.Submission, items []submit.Item, output *format) error {
	say := sayTo(cmd.OutOrStdout())
	var submitted []*unstructured.Unstructured
	for _, item := range items {
		stored, err := put(cmd.Context(), submission, item)
		if err != nil {
			return err
		}
		switch isJob := item.Kind != nil; {
		case isJob && output.structured():
			submitted = append(submitted, stored)
		case isJob && output.name == "name":
			say("%s", item.Kind.Title(stored.GetName()))
		case isJob:
			say("%s submitted", item.Kind.Title(stored.GetName()))
		case output.name == "":
			say("%s/%s applied", strings.ToLower(stored.GetKind()), stored.GetName())
		}
	}
	return output.print(cmd.OutOrStdout(), listOf(submitted))
}
