package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/client/forecast"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/submit"
	"muster.dev/muster/internal/client/view"
	"muster.dev/muster/internal/controller"
	"muster.dev/muster/internal/kinds"
	"muster.dev/muster/internal/kinds/loadtest"
)

// planFlags are those of plan.
type planFlags struct {
	target       clusterFlags
	in           input
	output       format
	addNodes     map[string]int
	drain        []string
	replay       bool
	report       string
	defaultsFile string
}

func newPlanCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:        "plan [FILE...]",
		SuggestFor: []string{"forecast", "diff", "simulate"},
		Short:      "Show when each job will start, and what files or other nodes would change",
		Example: `  muster plan
  muster plan job.yaml queue.yaml
  muster plan --drain node-3 --add-nodes node-1=4
  muster plan --replay last-week.yaml new-queues.yaml --report week.html`,
		RunE: coded(func(cmd *cobra.Command, _ []string) error {
			if err := f.validate(cmd); err != nil {
				return err
			}
			return f.run(cmd)
		}),
	}
	f.target.addTo(cmd)
	f.in.addTo(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		f.in.files = append(f.in.files, args...)
		return nil
	}
	f.output.addTo(cmd, "json", "yaml")
	flags := cmd.Flags()
	flags.StringToIntVar(&f.addNodes, "add-nodes", nil, "add so many nodes like one that exists, as NODE=COUNT")
	flags.StringSliceVar(&f.drain, "drain", nil, "cordon this node, and evict its pods")
	flags.BoolVar(
		&f.replay,
		"replay",
		false,
		"use no cluster, and replay the jobs of the files at their recorded times",
	)
	flags.StringVar(&f.report, "report", "", "draw the replay in this HTML page, with a chart of use by queue")
	flags.StringVar(&f.defaultsFile, "defaults-file", "", "the controller's: "+kinds.All.DefaultsUsage())
	return cmd
}

func (f *planFlags) validate(cmd *cobra.Command) error {
	added := 0
	for _, like := range slices.Sorted(maps.Keys(f.addNodes)) {
		count := f.addNodes[like]
		if count < 1 || count > forecast.MostAddedNodes-added {
			return usageError("--add-nodes %s=%d: add from 1 to %d nodes in all", like, count, forecast.MostAddedNodes)
		}
		added += count
	}
	switch {
	case f.replay && len(f.in.paths()) == 0:
		return usageError("--replay needs a file, such as the output of: %s", exportCommand)
	case f.replay && cmp.Or(f.target.kubeconfig, f.target.context) != "":
		return usageError("--replay uses no cluster, so it takes neither --kubeconfig nor --context")
	case f.report != "" && !f.replay:
		return usageError("--report needs --replay")
	}
	if err := notEmpty(cmd, "namespace", "report", "defaults-file"); err != nil {
		return err
	}
	return checkWritable("report", f.report, f.in.files...)
}

func (f *planFlags) run(cmd *cobra.Command) error {
	f.in.notice = follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), "").Notice
	if err := f.in.load(cmd.Context(), cmd.InOrStdin()); err != nil {
		return err
	}
	if len(f.in.obstacles) > 0 {
		return f.refuse(f.in.obstacles)
	}
	// An empty file would pass for a change that does no harm. A replay says itself what it lacks.
	if len(f.in.paths()) > 0 && len(f.in.objects) == 0 && !f.replay {
		return usageError("there is no object in %s", strings.Join(f.in.paths(), ", "))
	}
	before, namespace, err := f.cluster(cmd)
	if err != nil {
		return err
	}
	after, obstacles := before.Apply(f.in.objects, cmp.Or(f.in.namespace, namespace))
	if len(obstacles) > 0 {
		return f.refuse(obstacles)
	}
	after, err = f.changeNodes(after)
	switch {
	case err != nil:
		return err
	case f.replay:
		return f.printReplay(cmd, after)
	case len(f.in.paths())+len(f.addNodes)+len(f.drain) == 0:
		return printPlan(cmd, &f.output, nil, after)
	default:
		return printPlan(cmd, &f.output, before, after)
	}
}

func (f *planFlags) refuse(obstacles []manifest.Obstacle) error {
	f.in.list("", obstacles)
	return usageError("nothing was planned; obstacles: %d", len(obstacles))
}

// cluster also returns the namespace of the objects that name none.
func (f *planFlags) cluster(cmd *cobra.Command) (*forecast.Cluster, string, error) {
	defaults, err := planDefaults(f.defaultsFile)
	if err != nil {
		return nil, "", exitError{code: exitUsage, cause: err}
	}
	if f.replay {
		empty := forecast.Of(view.Objects{})
		empty.Defaults = defaults
		return empty, metav1.NamespaceDefault, nil
	}
	client, namespace, err := f.target.connect(cmd)
	if err != nil {
		return nil, "", err
	}
	cluster, err := readCluster(cmd.Context(), client)
	if err == nil {
		cluster.Defaults = defaults
	}
	return cluster, namespace, err
}

// planDefaults needs no file, since the images that a controller would add take no room.
func planDefaults(path string) (kinds.Defaults, error) {
	if path != "" {
		defaults, _, err := controller.ReadDefaults(path)
		return defaults, err
	}
	text, err := json.Marshal(loadtest.WithoutImages)
	if err != nil {
		return kinds.Defaults{}, err
	}
	return kinds.All.ParseDefaults(text)
}

// readCluster returns what printPlan starts from.
func readCluster(ctx context.Context, client *submit.Client) (*forecast.Cluster, error) {
	cluster, err := forecast.Read(ctx, client.API)
	if apierrors.IsForbidden(err) {
		return nil, exitError{code: exitUsage, cause: err}
	}
	if err == nil {
		cluster.Defaults, err = planDefaults("")
	}
	return cluster, err
}

func (f *planFlags) changeNodes(cluster *forecast.Cluster) (_ *forecast.Cluster, err error) {
	for _, like := range slices.Sorted(maps.Keys(f.addNodes)) {
		cluster, err = cluster.AddNodes(like, f.addNodes[like])
		if err != nil {
			return nil, usageError("--add-nodes: %w", err)
		}
	}
	for _, node := range f.drain {
		cluster, err = cluster.Drain(node)
		if err != nil {
			return nil, usageError("--drain: %w", err)
		}
	}
	return cluster, nil
}
