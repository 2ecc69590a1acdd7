package cli

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/preflight"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/terminal"
)

type submitOptions struct {
	input
	target              clusterFlags
	output              format
	strict, yes, dryRun bool
}

func newSubmitCommand() *cobra.Command {
	var o submitOptions
	cmd := &cobra.Command{
		Use:        "submit FILE...",
		SuggestFor: []string{"apply", "create"},
		Short:      "Check manifests, and hand their jobs to Muster on a cluster",
		Long: `Submit checks all the input, says where it goes, and warns of what is likely to be a mistake.
After a warning it asks on a terminal, and goes on elsewhere. It does not wait for the jobs.`,
		Example: `  muster submit job.yaml
  muster submit --dry-run job.yaml
  muster wait $(muster submit --strict -o name job.yaml)`,
		RunE: coded(func(cmd *cobra.Command, _ []string) error { return o.run(cmd) }),
	}
	o.target.addTo(cmd)
	o.addTo(cmd)
	o.output.addTo(cmd, "json", "yaml", "name")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "after any warning, apply nothing and exit with code 2")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask after a warning")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "apply nothing, and print when the jobs would start")
	return cmd
}

func (o *submitOptions) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	o.notice = follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), "").Notice
	if err := notEmpty(cmd, "namespace"); err != nil {
		return err
	}
	if o.dryRun && o.output.name == "name" {
		return usageError("--dry-run prints a forecast, so --output must be json or yaml")
	}
	if err := o.read(ctx, cmd.InOrStdin()); err != nil {
		return err
	}
	client, namespace, err := o.target.connect(cmd)
	if err != nil {
		return err
	}
	items := submit.Prepare(o.objects, cmp.Or(o.namespace, namespace), true)
	// A wrong context would explain any obstacle, so it is named first. A program that reads the output may be
	// reading standard error too.
	if o.output.name == "" || terminal.Is(cmd.ErrOrStderr()) {
		o.notice("%s", o.destination(client, items))
	}
	warnings, err := o.check(ctx, preflight.Target{Client: client}, items)
	if err != nil {
		return err
	}
	warnings = append(warnings, o.hopeless(ctx, client, items)...)
	o.warn(warnings)
	if err := o.consent(cmd, warnings); err != nil {
		return err
	}
	if o.dryRun {
		return o.printForecast(cmd, client, items)
	}
	return submitAndList(cmd, &submit.Submission{Client: client, Notice: o.notice}, items, &o.output)
}

// hopeless does not fail, since a job that the cluster accepts must not be kept back for want of a forecast.
func (o *submitOptions) hopeless(ctx context.Context, client *submit.Client, items []submit.Item) []manifest.Obstacle {
	var warnings []manifest.Obstacle
	defaults, err := planDefaults("")
	if err == nil {
		warnings, err = preflight.Hopeless(ctx, client, defaults, items)
	}
	if err != nil && !apierrors.IsForbidden(err) && ctx.Err() == nil {
		o.notice("Not known: whether the jobs can start, because %v", err)
	}
	return warnings
}

// printForecast leaves the checks of a dry run of use to those who may not read the whole cluster.
func (o *submitOptions) printForecast(cmd *cobra.Command, client *submit.Client, items []submit.Item) error {
	before, err := readCluster(cmd.Context(), client)
	if apierrors.IsForbidden(err) && !o.output.structured() {
		o.notice("Not known: when the jobs would start, because %v", err)
		return nil
	}
	if err != nil {
		return err
	}
	var objects []manifest.Object
	for _, item := range items {
		objects = append(objects, item.Source)
	}
	after, obstacles := before.Apply(objects, "")
	o.list("Left out of the forecast: ", obstacles)
	return printPlan(cmd, &o.output, before, after)
}

// destination names the context, and the namespaces that the items go into.
func (o *submitOptions) destination(client *submit.Client, items []submit.Item) string {
	var namespaces []string
	for _, item := range preflight.FirstInEachNamespace(client, items) {
		namespaces = append(namespaces, item.Object.GetNamespace())
	}
	text := "Context " + cmp.Or(o.target.contextName(), "of this pod's own cluster")
	switch len(namespaces) {
	case 0:
		return text
	case 1:
		return text + ", namespace " + namespaces[0]
	default:
		return text + ", namespaces " + strings.Join(namespaces, ", ")
	}
}

// consent decides whether to go on in spite of the warnings. It asks only a person who can see them.
func (o *submitOptions) consent(cmd *cobra.Command, warnings []manifest.Obstacle) error {
	switch {
	case len(warnings) == 0:
		return nil
	case o.strict:
		return usageError("nothing was applied, because of --strict; warnings: %d", len(warnings))
	case o.yes || o.dryRun || !terminal.Is(cmd.InOrStdin()) || !terminal.Is(cmd.ErrOrStderr()):
		return nil
	default:
		return confirm(cmd, "Submit anyway? [y/N]")
	}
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
