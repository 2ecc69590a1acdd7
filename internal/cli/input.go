package cli

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"muster.dev/muster/internal/client/kustomize"
	"muster.dev/muster/internal/client/manifest"
	"muster.dev/muster/internal/client/preflight"
	"muster.dev/muster/internal/client/submit"
)

// shownObstacles keeps a mistake that is repeated throughout a large input from flooding the terminal.
const shownObstacles = 100

// input is the manifests that run and submit take, and what is wrong with them.
type input struct {
	files          []string
	kustomizations []string
	recursive      bool
	namespace      string
	// skipped are kinds, each with or without its group.
	skipped []string

	notice    func(format string, args ...any)
	objects   []manifest.Object
	obstacles []manifest.Obstacle
}

func (in *input) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&in.files, "filename", "f", nil, "a file or folder, or - for standard input")
	cmd.Flags().StringArrayVarP(&in.kustomizations, "kustomize", "k", nil,
		"a folder with a kustomization.yaml, to build as kubectl does; may be repeated")
	cmd.Flags().StringSliceVar(&in.skipped, "skip-kind", nil,
		"leave out the objects of this kind, as KIND or KIND.GROUP; may be repeated")
	cmd.Flags().BoolVarP(&in.recursive, "recursive", "R", false, "read folders within folders too")
	cmd.Flags().StringVarP(&in.namespace, "namespace", "n", "", "namespace of the objects that name none")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		in.files = append(in.files, args...)
		if len(in.paths()) == 0 {
			return usageError("name at least one file, as in: %s job.yaml", cmd.CommandPath())
		}
		return nil
	}
}

// paths are the files and folders that the user has named.
func (in *input) paths() []string { return slices.Concat(in.kustomizations, in.files) }

// read refuses input that has no object.
func (in *input) read(ctx context.Context, stdin io.Reader) error {
	if err := in.load(ctx, stdin); err != nil || len(in.objects) > 0 {
		return err
	}
	return in.refuse(nil)
}

// load can be interrupted, since standard input may be a terminal on which nothing is typed.
func (in *input) load(ctx context.Context, stdin io.Reader) error {
	done := make(chan error, 1)
	go func() { done <- in.collect(stdin) }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return exitError{code: exitUsage, cause: err}
		}
	}
	in.skipKinds()
	return nil
}

func (in *input) collect(stdin io.Reader) error {
	add := func(objects []manifest.Object, obstacles []manifest.Obstacle, err error) error {
		in.objects = append(in.objects, objects...)
		in.obstacles = append(in.obstacles, obstacles...)
		return err
	}
	for _, dir := range in.kustomizations {
		if dir == "" {
			return errors.New("--kustomize is empty")
		}
		if err := add(kustomize.Build(dir)); err != nil {
			return err
		}
	}
	return add(manifest.Read(in.files, in.recursive, stdin))
}

func (in *input) preflight(ctx context.Context, target preflight.Target, items []submit.Item) error {
	warnings, err := in.check(ctx, target, items)
	in.warn(warnings)
	return err
}

// check refuses input that has obstacles, and returns the warnings about any other.
func (in *input) check(ctx context.Context, target preflight.Target, items []submit.Item) ([]manifest.Obstacle, error) {
	target.Namespace = in.namespace
	findings, err := preflight.Run(ctx, target, items)
	if err != nil {
		return nil, err
	}
	hasJob := slices.ContainsFunc(items, func(item submit.Item) bool { return item.Kind != nil })
	if len(in.obstacles)+len(findings.Obstacles) > 0 || !hasJob {
		return nil, in.refuse(findings.Obstacles)
	}
	return findings.Warnings, nil
}

func (in *input) warn(warnings []manifest.Obstacle) { in.list("Warning: ", warnings) }

func (in *input) list(prefix string, obstacles []manifest.Obstacle) {
	for _, obstacle := range obstacles[:min(len(obstacles), shownObstacles)] {
		in.notice("%s%s", prefix, obstacle)
	}
	if len(obstacles) > shownObstacles {
		in.notice("and %d more", len(obstacles)-shownObstacles)
	}
}

// refuse lists the obstacles of reading and these further ones. With none at all, the input has no job.
func (in *input) refuse(further []manifest.Obstacle) error {
	obstacles := slices.Concat(further, in.obstacles)
	switch {
	case len(obstacles) > 0:
		in.list("", obstacles)
		return usageError("nothing was started; obstacles: %d", len(obstacles))
	case len(in.objects) > 0:
		const hint = "apply queues, PodGroups and pods with kubectl, on a cluster such as that of 'muster up'"
		return usageError("the input has no job to run; %s", hint)
	default:
		return usageError("the input has no job to run")
	}
}

// put submits an item, and reports a refusal at its place in the input.
func put(ctx context.Context, submission *submit.Submission, item submit.Item) (*unstructured.Unstructured, error) {
	stored, err := submission.Submit(ctx, item)
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused && !apierrors.IsInternalError(err) {
		err = usageError("%s", item.Source.Obstacle("", err.Error(), "The API server refuses this."))
	}
	return stored, err
}
