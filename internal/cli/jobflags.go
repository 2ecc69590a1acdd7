package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"muster.dev/muster/internal/client/jobs"
	"muster.dev/muster/internal/client/submit"
)

// jobFlags choose jobs on an existing cluster.
type jobFlags struct {
	clusterFlags
	namespace, selector string
	allNamespaces, all  bool
	// groups is set by a command that only reads, and so can choose PodGroups as well.
	groups bool
	// byPods lets a name also be that of a PodGroup's pod.
	byPods bool
}

// addForOne is for a command that takes the name of one job.
func (f *jobFlags) addForOne(cmd *cobra.Command) {
	f.addTo(cmd)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "namespace (default: that of the context)")
	cmd.ValidArgsFunction = f.complete
}

func (f *jobFlags) addForMany(cmd *cobra.Command) {
	f.addForOne(cmd)
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "only the jobs with these labels, as in team=vision")
}

// addForAction is for a command that takes every job only if told so.
func (f *jobFlags) addForAction(cmd *cobra.Command) {
	f.addForMany(cmd)
	cmd.Flags().BoolVar(&f.all, "all", false, "every job of the namespace")
	cmd.MarkFlagsMutuallyExclusive("all", "selector")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		selecting := f.all || strings.TrimSpace(f.selector) != ""
		naming := len(args) > 0
		if selecting == naming {
			const usage = "name the jobs, as in '%s job/train', or else choose them with --selector or --all"
			return usageError(usage, cmd.CommandPath())
		}
		return nil
	}
}

// find returns the jobs that the arguments name, or else all that the flags select.
func (f *jobFlags) find(cmd *cobra.Command, args []string) (client *submit.Client, found []jobs.Job, err error) {
	if _, err := labels.Parse(f.selector); err != nil {
		return nil, nil, usageError("--selector: %w", err)
	}
	if len(args) > 0 && (f.allNamespaces || f.selector != "") {
		return nil, nil, usageError("names cannot go with --selector or --all-namespaces")
	}
	client, namespace, err := f.connect(cmd)
	err = cmp.Or(notEmpty(cmd, "namespace"), err)
	if err != nil {
		return nil, nil, err
	}
	f.namespace = cmp.Or(f.namespace, namespace)
	if f.allNamespaces {
		f.namespace = ""
	}
	if len(args) == 0 {
		query := jobs.Query{Namespace: f.namespace, Selector: f.selector, Groups: f.groups}
		found, err = jobs.List(cmd.Context(), client.Dynamic, query)
	}
	for _, reference := range args {
		job, err := f.findOne(cmd.Context(), client, reference)
		if err != nil {
			return nil, nil, err
		}
		if !slices.ContainsFunc(found, func(j jobs.Job) bool { return j.GetUID() == job.GetUID() }) {
			found = append(found, job)
		}
	}
	return client, found, err
}

func (f *jobFlags) findOne(ctx context.Context, client *submit.Client, reference string) (jobs.Job, error) {
	if f.byPods {
		return jobs.FindWithPods(ctx, client.Dynamic, client.API, f.namespace, reference)
	}
	return jobs.Find(ctx, client.Dynamic, f.namespace, reference)
}

// findWhole is find for a command that acts on jobs. A JobSet that a selector has chosen stands for its Jobs.
func (f *jobFlags) findWhole(cmd *cobra.Command, args []string) (*submit.Client, []jobs.Job, error) {
	client, found, err := f.find(cmd, args)
	if len(args) == 0 {
		found = jobs.WithoutParts(found)
	}
	return client, found, err
}

// findSome is findWhole for a command that has no meaning without a job.
func (f *jobFlags) findSome(cmd *cobra.Command, args []string) (*submit.Client, []jobs.Job, error) {
	client, found, err := f.findWhole(cmd, args)
	if err == nil && len(found) == 0 {
		err = usageError("%s", f.nothingFound())
	}
	return client, found, err
}

func (f *jobFlags) nothingFound() string {
	text := "no jobs found"
	if f.selector != "" {
		text += " with the labels " + f.selector
	}
	if !f.allNamespaces {
		text += " in the namespace " + f.namespace
	}
	return text
}

// complete offers the names of jobs to a shell.
func (f *jobFlags) complete(cmd *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	word, _, hasType := strings.Cut(typed, "/")
	_, found, _ := f.find(cmd, nil)
	for _, job := range found {
		name := job.ShownName()
		if hasType && job.IsCalled(word) {
			name = word + "/" + name
		}
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}
