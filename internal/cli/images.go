package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/client/follow"
	"muster.dev/muster/internal/local/cluster"
	"muster.dev/muster/internal/local/image"
	"muster.dev/muster/internal/local/profile"
	"muster.dev/muster/internal/local/sandbox"
)

// openImageStore opens the user's cache. It fills in the options Cache and Unpacker.
func openImageStore(options image.Options) (*image.Store, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cache, err := image.DefaultCache()
	if err != nil {
		return nil, usageError("%w", err)
	}
	options.Cache = cache
	options.Unpacker = []string{executable, cluster.ChildCommand, string(cluster.Unpacker)}
	return image.Open(options), nil
}

// onImageStore makes a command of a function that works on the cache.
func onImageStore(run func(*cobra.Command, *image.Store, []string) error) func(*cobra.Command, []string) error {
	return coded(func(cmd *cobra.Command, args []string) error {
		display := follow.NewDisplay(io.Discard, cmd.ErrOrStderr(), "")
		store, err := openImageStore(image.Options{Display: display, CheckOnce: true, WithoutPods: true})
		if err != nil {
			return err
		}
		defer store.Close()
		err = run(cmd, store, args)
		if _, is := errors.AsType[profile.ImageError](err); is || errors.Is(err, image.ErrNotCached) {
			return exitError{code: exitUsage, cause: err}
		}
		return err
	})
}

func newImagesCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "images",
		Short: "List the images that --images has cached",
		Example: `  muster images
  muster images pull perl:5.34.0
  muster images prune`,
		Args: cobra.NoArgs,
		RunE: onImageStore(func(cmd *cobra.Command, store *image.Store, _ []string) error {
			return listImages(cmd, &output, store.Usage())
		}),
	}
	output.addTo(cmd, "json", "yaml")
	cmd.AddCommand(&cobra.Command{
		Use:   "pull IMAGE...",
		Short: "Cache images or bring them up to date, as before going offline",
		Args:  cobra.MinimumNArgs(1),
		RunE:  onImageStore(pullImages),
	})
	cmd.AddCommand(&cobra.Command{
		Use:   "prune [IMAGE...]",
		Short: "Remove these images, or all, unless a local cluster is using them",
		RunE:  onImageStore(pruneImages),
	})
	return cmd
}

func listImages(cmd *cobra.Command, output *format, usage image.Usage) error {
	const shortDigest = len("sha256:") + 12
	rows := table{{"IMAGE", "DIGEST", "SIZE", "AGE"}}
	for _, entry := range usage.Images {
		digest := entry.Digest[:min(len(entry.Digest), shortDigest)]
		rows = append(rows, []string{entry.Name, digest, units.HumanSize(float64(entry.Size)), age(entry.Added)})
	}
	if err := output.print(cmd.OutOrStdout(), usage, rows); err != nil || output.structured() {
		return err
	}
	sayTo(cmd.ErrOrStderr())("In all, with shared layers counted once: %s", units.HumanSize(float64(usage.Size)))
	return nil
}

func pullImages(cmd *cobra.Command, store *image.Store, names []string) error {
	if err := requireImageSupport(cmd.Context()); err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		pulled, err := store.Pull(cmd.Context(), profile.ImageRequest{Name: name, Policy: corev1.PullAlways})
		errs = append(errs, err)
		if err == nil {
			sayTo(cmd.OutOrStdout())("%s", pulled.ID)
		}
	}
	return errors.Join(errs...)
}

func pruneImages(cmd *cobra.Command, store *image.Store, names []string) error {
	pruned, err := store.Prune(cmd.Context(), names...)
	say := sayTo(cmd.OutOrStdout())
	for _, name := range pruned.Removed {
		say("Removed %s", name)
	}
	for _, name := range pruned.InUse {
		say("Kept %s, which a local cluster is using", name)
	}
	if err == nil {
		say("Freed %s", units.HumanSize(float64(pruned.Freed)))
	}
	return err
}

// requireImageSupport fails on a machine that cannot run images, before anything is downloaded.
func requireImageSupport(ctx context.Context) error {
	err := tryIsolation(ctx)
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return usageError("this machine cannot run images: %w\n  %s", err, sandbox.Explain(err))
}
